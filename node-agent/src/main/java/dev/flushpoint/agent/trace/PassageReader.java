package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.api.diagnosis.TraceReport.Role;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Prefix;
import dev.flushpoint.dataplane.network.Qdisc;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns one packet's events in one namespace into an observation: where the packet ended there, and why.
 *
 * @param ends the pods on this node that the packet comes from and goes to
 * @param sends whether the client is on this node
 * @param translates whether this node's rules pick the backend
 * @param noSourcePort whether the client's kernel had no port to send from
 */
record PassageReader(
        String node,
        ProbeTarget target,
        PodProbe probe,
        Direction direction,
        Ends ends,
        boolean sends,
        boolean translates,
        boolean noSourcePort) {

    /** A traced pod on this node. */
    record LocalPod(TracedNamespace namespace, InetAddress address) {}

    /** Either is empty if that end is on another node, or on the node's own network. */
    record Ends(Optional<LocalPod> from, Optional<LocalPod> to) {}

    Observation read(TracedNamespace namespace, Role role, List<PacketEvents> seen) {
        if (seen.isEmpty()) {
            Passage passage =
                    new Passage(node, namespace.pod, direction, List.of(), End.NotSeen, hiddenFilters(namespace), null);
            return new Observation(
                    role,
                    passage,
                    null,
                    outerPacket(namespace)
                            .or(new TunnelCauses(namespace, direction)::notUnwrapped)
                            .or(() -> notArrived(namespace, role))
                            .orElse(null),
                    null);
        }
        Observation first = read(seen.getFirst(), role, List.of());
        // A packet that left the node and came back ends where its second passage does.
        return seen.size() > 1 && first.cause() == null && first.passage().end() == End.Left
                ? read(seen.getLast(), role, first.passage().steps())
                : first;
    }

    private Observation read(PacketEvents packet, Role role, List<String> earlierSteps) {
        TracedNamespace namespace = packet.namespace();
        Optional<Cause> dropped = new RuleCauses(packet).dropped();
        End end = dropped.isPresent()
                ? End.Stopped
                : packet.lastFinished(Hook.postrouting)
                        ? End.Left
                        : deliveredHere(packet) ? End.Delivered : End.Stopped;
        Optional<Cause> cause = misdirected(packet, role, end)
                .or(() -> dropped)
                .or(() -> end == End.Stopped ? Optional.of(betweenHooks(packet)) : Optional.empty());
        Optional<Cause> suspect = switch (end) {
            case Left ->
                outerPacket(namespace)
                        .or(() -> podLinks(namespace))
                        .or(() -> nextHop(packet))
                        .or(() -> ends.to()
                                .filter(_ -> role == Role.Node)
                                .flatMap(pod -> links(namespace)
                                        .toAnotherPort(packet.last().out(), pod.address())));
            case Delivered -> unanswered(packet);
            case Stopped, NotSeen -> Optional.empty();
        };
        List<String> steps = new ArrayList<>(earlierSteps);
        steps.addAll(packet.steps());
        boolean left = end == End.Left;
        if (left) {
            steps.add("out " + namespace.stack.linkName(packet.last().out()));
        }
        Passage passage = new Passage(
                node,
                namespace.pod,
                direction,
                steps,
                end,
                left ? wayOut(packet) : null,
                left ? gateway(packet) : null);
        Optional<Cause> change = change(packet, role);
        return new Observation(role, passage, cause.orElse(null), suspect.orElse(null), change.orElse(null));
    }

    private Optional<Cause> outerPacket(TracedNamespace namespace) {
        return new TunnelCauses(namespace, direction).dropped();
    }

    private static boolean deliveredHere(PacketEvents packet) {
        return packet.lastFinished(Hook.input)
                && !packet.lastCheckpoint().orElseThrow().bridged();
    }

    private Optional<Cause> misdirected(PacketEvents packet, Role role, End end) {
        NatCauses nat = new NatCauses(packet, target);
        if (direction == Direction.Reply) {
            boolean lastChance = translates && role != Role.Backend && end != End.Stopped;
            return lastChance ? nat.replyNotTranslated() : Optional.empty();
        }
        return role == Role.Backend
                ? Optional.empty()
                : nat.wrongDestination()
                        .or(() -> translates && role == Role.Node ? nat.notTranslated() : Optional.empty());
    }

    /** A sidecar redirects what arrives in a backend pod, so there a new destination is no fault in itself. */
    private Optional<Cause> change(PacketEvents packet, Role role) {
        NatCauses nat = new NatCauses(packet, target);
        Optional<Cause> ttl = new KernelCauses(packet.namespace()).lowTtl(packet);
        return direction == Direction.Reply
                ? ttl
                : ttl.or(() -> role == Role.Backend
                        ? nat.wrongDestination()
                        : nat.foreignSource().or(new CniCauses(packet)::notMasqueraded));
    }

    /** The packet left one hook and never reached the next, so routing or a bridge dropped it. */
    private Cause betweenHooks(PacketEvents packet) {
        TracedNamespace namespace = packet.namespace();
        KernelCauses kernel = new KernelCauses(namespace);
        String where = packet.lastHook().map("after its %s hook"::formatted).orElse("before its first hook");
        Optional<Cause> routing = packet.onlyBridged()
                ? Optional.empty()
                : new RouteCauses(namespace).notRouted(packet.last(), packet.arrivedOn());
        return routing.or(() -> podLinks(namespace))
                .or(() -> kernel.expired(packet.last()))
                .or(() -> kernel.ipsec(packet.last().flow(), packet.last().mark()))
                // The policies for arriving packets see the addresses from before NAT.
                .or(() -> kernel.ipsec(packet.first().flow(), packet.last().mark()))
                .or(() -> nextHop(packet))
                .or(() -> kernel.byCounters(where))
                .orElseGet(() -> namespace.cause(
                        Kind.DroppedByKernel,
                        "the kernel dropped it %s, for a reason that the trace does not show".formatted(where),
                        "Watch the drop with `perf record -e skb:kfree_skb -a`, or with pwru."));
    }

    private Optional<Cause> podLinks(TracedNamespace namespace) {
        if (namespace.pod != null) {
            return Optional.empty();
        }
        LinkCauses links = links(namespace);
        Function<LocalPod, Optional<Link>> end = pod -> namespace.localPods.endOf(pod.address());
        return Stream.concat(ends.from().stream(), ends.to().stream())
                .flatMap(pod -> end.apply(pod).flatMap(link -> links.podLink(link, pod.address())).stream())
                .findFirst()
                .or(() -> ends.from()
                        .flatMap(end)
                        .flatMap(from -> ends.to().flatMap(end).flatMap(to -> links.betweenPorts(from, to))));
    }

    private static Optional<IpRoute> route(PacketEvents packet) {
        TracedPacket routed = packet.asRouted();
        NetworkStack stack = packet.namespace().stack;
        return stack.route(routed.flow(), packet.arrivedOn(), routed.mark())
                .or(() -> stack.routeTo(routed.destination()));
    }

    private Optional<Cause> nextHop(PacketEvents packet) {
        TracedNamespace namespace = packet.namespace();
        InetAddress destination = packet.last().destination();
        LinkCauses links = links(namespace);
        return route(packet)
                .flatMap(route -> wrongRoute(packet, route)
                        .or(() -> new TunnelCauses(namespace, direction).wrongEntry(route, destination))
                        .or(() -> links.nextHop(route, destination)));
    }

    /** A node has a route for the packet, and it is not the one that leads to the pod. */
    private static Optional<Cause> wrongRoute(PacketEvents packet, IpRoute route) {
        return packet.namespace().pod != null || packet.onlyBridged()
                ? Optional.empty()
                : new MissingRoutes(packet.namespace())
                        .misrouted(route, packet.last().destination());
    }

    private static @Nullable String gateway(PacketEvents packet) {
        NetworkStack stack = packet.namespace().stack;
        return route(packet)
                .filter(route -> !packet.onlyBridged()
                        && route.destination().length() > 0
                        && !route.destination().isHost())
                .filter(route -> stack.link(route.device()).filter(Link::tunnel).isEmpty())
                .map(IpRoute::gateway)
                .map(InetAddresses::toAddrString)
                .orElse(null);
    }

    private String wayOut(PacketEvents packet) {
        NetworkStack stack = packet.namespace().stack;
        Optional<IpRoute> route = route(packet).filter(_ -> !packet.onlyBridged());
        Optional<String> tunnel = route.flatMap(found -> stack.link(found.device()))
                .filter(Link::tunnel)
                .map(link -> ", into a %s tunnel%s"
                        .formatted(
                                link.kind(),
                                new TunnelCauses(packet.namespace(), direction)
                                        .sent()
                                        .orElse(" whose outer packets are not traced")));
        TracedPacket last = packet.last();
        Optional<String> by = route.map(new RouteCauses(packet.namespace())::withItsRule);
        Optional<String> queue = links(packet.namespace()).busyQueue(last.out());
        return "on %s for %s".formatted(stack.linkName(last.out()), InetAddresses.toAddrString(last.destination()))
                + by.map(", by "::concat).orElse("")
                + tunnel.orElse("")
                + queue.map(" (%s)"::formatted).orElse("");
    }

    /** The packet reached TCP or UDP. This is the cause if nothing came of it. */
    private static Optional<Cause> unanswered(PacketEvents packet) {
        KernelCauses kernel = new KernelCauses(packet.namespace());
        TracedPacket last = packet.last();
        return new RouteCauses(packet.namespace())
                .cannotSendTo(last.source())
                .or(() -> kernel.ipsec(last.flow(), last.mark()))
                .or(() -> kernel.ipsec(last.flow().reversed(), 0))
                .or(() -> kernel.byCounters("at the socket"));
    }

    private Optional<Cause> notArrived(TracedNamespace namespace, Role role) {
        LinkCauses links = links(namespace);
        Optional<Cause> ingress = links.dropping(Qdisc::ingress);
        if (role == Role.Node
                && (!sends || direction == Direction.Reply || ends.from().isPresent())) {
            return podLinks(namespace)
                    .or(() -> ingress)
                    .or(() -> ends.from()
                            .flatMap(pod -> unrouted(namespace, pod)
                                    .or(() -> new RouteCauses(namespace)
                                            .noProxyArp(pod, target.address().getAddress()))));
        }
        Optional<Cause> down = namespace.stack.links().stream()
                .filter(link -> link.kind().equals("veth") && namespace.pod != null)
                .flatMap(link -> links.unusable(link).stream())
                .findFirst();
        RouteCauses routes = new RouteCauses(namespace);
        if (role == Role.Backend || direction == Direction.Reply) {
            Optional<InetAddress> lost = ends.to()
                    .filter(pod -> pod.namespace() == namespace)
                    .map(LocalPod::address)
                    .filter(address -> !namespace.stack.owns(address));
            return down.or(() -> lost.map(routes::notOwned)).or(() -> ingress);
        }
        // The client's own kernel did not send the request.
        InetAddress destination = target.address().getAddress();
        KernelCauses kernel = new KernelCauses(namespace);
        InetSocketAddress anySource =
                new InetSocketAddress(Prefix.around(destination, 0).address(), 0);
        return down.or(() -> routes.cannotSendTo(destination))
                .or(() -> noSourcePort ? Optional.of(kernel.noPort()) : Optional.empty())
                .or(() -> kernel.ipsec(new Tuple(target.protocol(), anySource, target.address()), 0));
    }

    /** A node that routes a pod's address elsewhere may not even answer that pod's ARP requests. */
    private static Optional<Cause> unrouted(TracedNamespace host, LocalPod pod) {
        return host.localPods
                .endOf(pod.address())
                .flatMap(_ -> host.stack
                        .routeTo(pod.address())
                        .map(route -> new MissingRoutes(host).misrouted(route, pod.address()))
                        .orElseGet(() -> new RouteCauses(host).cannotSendTo(pod.address())));
    }

    private static @Nullable String hiddenFilters(TracedNamespace namespace) {
        List<String> devices = namespace.stack.qdiscs().stream()
                .filter(Qdisc::ingress)
                .map(qdisc -> namespace.stack.linkName(qdisc.device()))
                .toList();
        return devices.isEmpty()
                ? null
                : "tc filters on %s run before the trace".formatted(String.join(", ", Text.first(3, devices)));
    }

    private LinkCauses links(TracedNamespace namespace) {
        return new LinkCauses(namespace, requireNonNullElse(probe.fullSize(), 0));
    }
}
