package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.Neighbour;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import dev.flushpoint.dataplane.trace.NeighbourRules;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Finds what is wrong with the interfaces, neighbours and qdiscs between one namespace and the next. */
record LinkCauses(TracedNamespace namespace, int packetLength) {
    static final String RECREATE = "Replace the pod, so that the CNI sets its network up again.";

    Optional<Cause> unusable(Link link) {
        if (!link.up()) {
            return Optional.of(namespace.cause(
                    Kind.LinkBroken,
                    "the interface %s is down".formatted(link.name()),
                    new Change.SetLink(link, "up"),
                    "Routes that went with it must be added again."));
        }
        return Optional.of(link)
                .filter(_ -> link.mtu() < packetLength)
                .map(_ -> namespace.cause(
                        Kind.LinkBroken,
                        "the interface %s has the MTU %d, and the packet has %d bytes"
                                .formatted(link.name(), link.mtu(), packetLength),
                        new Change.RaiseMtu(link, packetLength),
                        "If that MTU is right, lower the pods' MTU in the CNI's configuration instead."));
    }

    /** Checks the node's end of a pod's veth pair. */
    Optional<Cause> podLink(Link end, InetAddress podAddress) {
        NetworkStack stack = namespace.stack;
        Optional<Link> bridge = stack.routeTo(podAddress)
                .flatMap(route -> stack.link(route.device()))
                .filter(Link::bridge);
        Link.Port port = end.port();
        return unusable(end)
                .or(() -> bridge.filter(found -> found.index() != end.master())
                        .map(found -> namespace.cause(
                                Kind.LinkBroken,
                                "the pod's interface %s is not a port of the bridge %s"
                                        .formatted(end.name(), found.name()),
                                new Change.SetLink(end, "master " + found.name()),
                                "If the pod calls its own Service, also turn hairpin mode on for that port.")))
                .or(() ->
                        stack.link(end.master()).filter(master -> !master.up()).flatMap(this::unusable))
                .or(() -> Optional.ofNullable(port)
                        .filter(found -> end.carrier() && !found.forwarding())
                        .map(_ -> namespace.cause(
                                Kind.LinkBroken,
                                "the bridge port %s is not in the state forwarding".formatted(end.name()),
                                new Change.SetBridgePort(end, "state 3"),
                                "Check whether the bridge runs STP.")))
                .or(() -> dropping(qdisc -> qdisc.device() == end.index()));
    }

    /** Checks what a bridge needs to pass a packet from one of its ports to another, or back to the same. */
    Optional<Cause> betweenPorts(Link from, Link to) {
        Link.Port in = from.port();
        Link.Port out = to.port();
        if (in == null || out == null || from.master() != to.master()) {
            return Optional.empty();
        }
        if (from.equals(to) && !in.hairpin()) {
            return Optional.of(namespace.cause(
                    Kind.HairpinOff,
                    "hairpin mode is off on the bridge port %s, so the bridge does not send the pod's packet back to it"
                            .formatted(from.name()),
                    new Change.SetBridgePort(from, "hairpin on"),
                    "For new pods, set hairpinMode in the CNI's configuration."));
        }
        return Optional.of(to)
                .filter(_ -> in.isolated() && out.isolated())
                .map(
                        _ -> namespace.cause(
                                Kind.LinkBroken,
                                "the bridge ports %s and %s are both isolated".formatted(from.name(), to.name()),
                                "Isolation keeps pods apart on purpose. If these two may talk, change that in the CNI's configuration."));
    }

    /**
     * Any qdisc drops some of a busy interface's packets, so only one that does so by design or passes nothing is
     * blamed.
     */
    Optional<Cause> dropping(Predicate<Qdisc> which) {
        return namespace
                .droppingQdiscs()
                .filter(which)
                .filter(LinkCauses::blameworthy)
                .findFirst()
                .map(qdisc -> {
                    String device = namespace.stack.linkName(qdisc.device());
                    if (qdisc.ingress()) {
                        return namespace.cause(
                                Kind.DroppedByKernel,
                                "a tc filter of the %s qdisc on %s dropped packets during the trace"
                                        .formatted(qdisc.kind(), device),
                                "List the filters with `tc filter show dev %s ingress`, and again with egress. A CNI may enforce its policies with them."
                                        .formatted(ShellWords.join(List.of(device))));
                    }
                    return namespace.cause(
                            Kind.DroppedByKernel,
                            "the tc qdisc %s on %s dropped or held packets during the trace"
                                    .formatted(qdisc.kind(), device),
                            new Change.DeleteQdisc(qdisc),
                            "Find out what added the qdisc: a pod's bandwidth annotation can.");
                });
    }

    private static boolean blameworthy(Qdisc qdisc) {
        return qdisc.ingress() || qdisc.shapes() || qdisc.impairs() || qdisc.sent() == 0;
    }

    /** Mentions an ordinary qdisc that dropped some packets, which may have been other traffic's. */
    Optional<String> busyQueue(int device) {
        return namespace
                .droppingQdiscs()
                .filter(qdisc -> qdisc.device() == device && !blameworthy(qdisc))
                .findFirst()
                .map(qdisc ->
                        "its %s qdisc dropped or held %d packets meanwhile".formatted(qdisc.kind(), qdisc.withheld()));
    }

    private Cause unanswered(InetAddress neighbour, String device, IpRoute route) {
        String protocol = IpFamily.of(neighbour) == IpFamily.IPv4 ? "ARP" : "neighbour discovery";
        String way = new RouteCauses(namespace).withItsRule(route);
        String what = "%s does not answer %s on %s, where %s leads"
                .formatted(InetAddresses.toAddrString(neighbour), protocol, device, way);
        return new NeighbourRules(namespace.tools)
                .dropping(neighbour, device)
                // A CNI drops the node's own answers for its pods' addresses, which silences no neighbour.
                .filter(rule -> RuleOwner.of(rule, List.of())
                        .filter(owner -> owner.role() == RuleOwner.Role.CNI)
                        .isEmpty())
                .findFirst()
                .map(rule -> namespace.cause(
                        Kind.LinkBroken,
                        "%s, probably because %s drops the answer".formatted(what, rule),
                        "Accept %s ahead of that rule.".formatted(protocol)))
                .orElseGet(
                        () -> namespace.cause(
                                Kind.LinkBroken,
                                what,
                                "Check that the route is right, that the host with this address is up, and that nothing filters its answers."));
    }

    /**
     * A bridge sent a pod's packet to another port.
     *
     * @param out the port that the packet left by
     */
    Optional<Cause> toAnotherPort(int out, InetAddress address) {
        return namespace
                .localPods
                .endOf(address)
                .filter(end -> end.index() != out && end.master() != 0)
                .flatMap(end -> namespace
                        .stack
                        .link(out)
                        .filter(port -> port.master() == end.master())
                        .map(port -> namespace.cause(
                                Kind.LinkBroken,
                                "the bridge sent it to %s, and the pod is behind %s, so something else has the pod's address %s too"
                                        .formatted(port.name(), end.name(), InetAddresses.toAddrString(address)),
                                "Find the sandbox behind %s with `ip link show` and `ip netns`, and remove it. Replacing the pod gives it another address meanwhile."
                                        .formatted(port.name()))));
    }

    /** Checks the interface and the neighbour that a route leads to. */
    Optional<Cause> nextHop(IpRoute route, InetAddress destination) {
        InetAddress next = requireNonNullElse(route.gateway(), destination);
        Optional<Link> device = namespace.stack.link(route.device());
        Optional<Neighbour> neighbour = namespace.stack.neighbour(route.device(), next);

        String name = namespace.stack.linkName(route.device());

        return device.flatMap(this::unusable)
                .or(() -> dropping(qdisc ->
                        qdisc.device() == route.device() && !qdisc.kind().equals("ingress")))
                .or(() -> device.filter(link -> !link.carrier())
                        .map(_ -> namespace.cause(
                                Kind.LinkBroken,
                                "the interface %s has no carrier".formatted(name),
                                "Check the other end of that link.")))
                .or(() -> neighbour.filter(Neighbour::unanswered).map(_ -> unanswered(next, name, route)))
                .or(() -> device.filter(Link::arpOff)
                        .map(link -> namespace.cause(
                                Kind.LinkBroken,
                                "ARP is off on %s, where %s leads"
                                        .formatted(name, new RouteCauses(namespace).withItsRule(route)),
                                new Change.SetLink(link, "arp on"),
                                "If that route is wrong, correct it instead.")))
                // An overlay's neighbours are all static.
                .or(() -> neighbour
                        .filter(entry ->
                                entry.permanent() && !device.map(Link::tunnel).orElse(false))
                        .flatMap(entry ->
                                wrongMac(entry, device.map(Link::bridge).orElse(false))));
    }

    /** Some CNIs reach a veth's other end only by a static entry, so only a bridge's is left to ARP. */
    private Optional<Cause> wrongMac(Neighbour entry, boolean onBridge) {
        Optional<String> right = namespace.localPods.macOf(entry.address(), namespace.stack);
        if (right.map(entry.mac()::equals).orElseGet(() -> namespace.localPods.hasMac(entry.mac()))) {
            return Optional.empty();
        }
        String what = "a static neighbour entry sent it to the MAC address %s for %s on %s, and it did not arrive"
                .formatted(
                        entry.mac(),
                        InetAddresses.toAddrString(entry.address()),
                        namespace.stack.linkName(entry.device()));
        Change correction = right.map(mac -> new Change.ReplaceNeighbour(entry, mac, !onBridge))
                .orElse(null);
        String advice = right.isPresent()
                ? "Find out what added the entry, or what changed the interface's MAC address, as udev can."
                : "Compare that with the neighbour's own MAC address, and find out what added the entry.";
        return Optional.of(namespace.cause(Kind.LinkBroken, what, correction, advice));
    }
}
