package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.Neighbour;
import dev.flushpoint.dataplane.network.Qdisc;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Finds what is wrong with the interfaces, neighbours and qdiscs between one namespace and the next. */
record LinkCauses(TracedNamespace namespace, int packetLength) {
    static final String RECREATE = "Replace the pod, so that the CNI sets its network up again.";

    Optional<Cause> unusable(Link link) {
        if (!link.up()) {
            return Optional.of(namespace.cause(
                    Kind.LinkBroken,
                    "the interface %s is down".formatted(link.name()),
                    "ip link set %s up".formatted(link.name()),
                    "Routes that went with it must be added again."));
        }
        return Optional.of(link)
                .filter(_ -> link.mtu() < packetLength)
                .map(_ -> namespace.cause(
                        Kind.LinkBroken,
                        "the interface %s has the MTU %d, and the packet has %d bytes"
                                .formatted(link.name(), link.mtu(), packetLength),
                        "ip link set %s mtu %d".formatted(link.name(), packetLength),
                        "If that MTU is right, lower the pods' MTU in the CNI's configuration instead."));
    }

    /** The node's end of a pod's veth pair. */
    Optional<Link> endOf(TracedNamespace pod) {
        return pod.stack.links().stream()
                .filter(inner -> inner.kind().equals("veth"))
                .flatMap(inner ->
                        namespace.stack.link(inner.peer()).filter(outer -> outer.peer() == inner.index()).stream())
                .findFirst();
    }

    /** Checks the node's end of a pod's veth pair. */
    Optional<Cause> podLink(Link end, InetAddress podAddress) {
        Optional<Link> bridge = namespace
                .stack
                .routeTo(podAddress)
                .flatMap(route -> namespace.stack.link(route.device()))
                .filter(Link::bridge);
        Link.Port port = end.port();
        return unusable(end)
                .or(() -> bridge.filter(found -> found.index() != end.master())
                        .map(found -> namespace.cause(
                                Kind.LinkBroken,
                                "the pod's interface %s is not a port of the bridge %s"
                                        .formatted(end.name(), found.name()),
                                "ip link set %s master %s".formatted(end.name(), found.name()),
                                "If the pod calls its own Service, also turn hairpin mode on for that port.")))
                .or(() -> namespace
                        .stack
                        .link(end.master())
                        .filter(master -> !master.up())
                        .flatMap(this::unusable))
                .or(() -> Optional.ofNullable(port)
                        .filter(found -> end.carrier() && !found.forwarding())
                        .map(_ -> namespace.cause(
                                Kind.LinkBroken,
                                "the bridge port %s is not in the state forwarding".formatted(end.name()),
                                "bridge link set dev %s state 3".formatted(end.name()),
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
                    "bridge link set dev %s hairpin on".formatted(from.name()),
                    "For new pods, set hairpinMode in the CNI's configuration."));
        }
        return Optional.of(to)
                .filter(_ -> in.isolated() && out.isolated())
                .map(_ -> namespace.cause(
                        Kind.LinkBroken,
                        "the bridge ports %s and %s are both isolated".formatted(from.name(), to.name()),
                        "bridge link set dev %s isolated off".formatted(to.name()),
                        "Check the CNI's configuration for port isolation."));
    }

    Optional<Cause> dropping(Predicate<Qdisc> which) {
        return namespace.droppingQdiscs().filter(which).findFirst().map(qdisc -> {
            String device = namespace.stack.linkName(qdisc.device());
            if (qdisc.ingress()) {
                return namespace.cause(
                        Kind.DroppedByKernel,
                        "a tc filter of the %s qdisc on %s dropped packets during the trace"
                                .formatted(qdisc.kind(), device),
                        "",
                        "List the filters with `tc filter show dev %s ingress`, and again with egress. Delete the one that is not the CNI's."
                                .formatted(ShellWords.join(List.of(device))));
            }
            return namespace.cause(
                    Kind.DroppedByKernel,
                    "the tc qdisc %s on %s dropped or held packets during the trace".formatted(qdisc.kind(), device),
                    "tc qdisc del dev %s root".formatted(device),
                    "That also ends any bandwidth limit there.");
        });
    }

    private Cause unanswered(InetAddress neighbour, String device, IpRoute route) {
        IpFamily family = IpFamily.of(neighbour);
        String protocol = family == IpFamily.IPv4 ? "ARP" : "neighbour discovery";
        String what = "%s does not answer %s on %s, where %s leads"
                .formatted(
                        InetAddresses.toAddrString(neighbour),
                        protocol,
                        device,
                        new RouteCauses(namespace).withItsRule(route));
        return namespace
                .neighbourRules
                .dropping(family)
                .map(rule -> namespace.cause(
                        Kind.LinkBroken,
                        "%s, probably because %s drops the answer".formatted(what, rule),
                        "",
                        "Accept %s ahead of that rule.".formatted(protocol)))
                .orElseGet(
                        () -> namespace.cause(
                                Kind.LinkBroken,
                                what,
                                "",
                                "Check that the route is right, that the host with this address is up, and that nothing filters its answers."));
    }

    /**
     * A bridge sent a pod's packet to another port.
     *
     * @param out the port that the packet left by
     */
    Optional<Cause> toAnotherPort(int out, TracedNamespace pod, InetAddress address) {
        return endOf(pod)
                .filter(end -> end.index() != out && end.master() != 0)
                .flatMap(end -> namespace
                        .stack
                        .link(out)
                        .filter(port -> port.master() == end.master())
                        .map(port -> namespace.cause(
                                Kind.LinkBroken,
                                "the bridge sent it to %s, and the pod is behind %s, so something else has the pod's address %s too"
                                        .formatted(port.name(), end.name(), InetAddresses.toAddrString(address)),
                                "",
                                "Find the sandbox behind %s with `ip link show` and `ip netns`, and remove it. Replacing the pod gives it another address meanwhile."
                                        .formatted(port.name()))));
    }

    /**
     * Checks the interface and the neighbour that a route leads to.
     *
     * @param knownMacs the addresses of the interfaces on this node and in its traced pods
     */
    Optional<Cause> nextHop(IpRoute route, InetAddress destination, Set<String> knownMacs) {
        InetAddress next = requireNonNullElse(route.gateway(), destination);
        IpFamily family = IpFamily.of(next);
        Optional<Link> device = namespace.stack.link(route.device());
        Optional<Neighbour> neighbour = namespace.stack.neighbours(family).stream()
                .filter(each ->
                        each.device() == route.device() && each.address().equals(next))
                .findFirst();
        String address = InetAddresses.toAddrString(next);
        String name = namespace.stack.linkName(route.device());

        return device.flatMap(this::unusable)
                .or(() -> dropping(qdisc ->
                        qdisc.device() == route.device() && !qdisc.kind().equals("ingress")))
                .or(() -> device.filter(link -> !link.carrier())
                        .map(_ -> namespace.cause(
                                Kind.LinkBroken,
                                "the interface %s has no carrier".formatted(name),
                                "",
                                "Check the other end of that link.")))
                .or(() -> neighbour.filter(Neighbour::unanswered).map(_ -> unanswered(next, name, route)))
                .or(() -> device.filter(Link::arpOff)
                        .map(_ -> namespace.cause(
                                Kind.LinkBroken,
                                "ARP is off on %s, where %s leads"
                                        .formatted(name, new RouteCauses(namespace).withItsRule(route)),
                                "ip link set %s arp on".formatted(name),
                                "If that route is wrong, correct it instead.")))
                // An overlay's neighbours are all static, and so are some CNIs' entries for the two ends of a veth
                // pair.
                .or(() -> neighbour
                        .filter(entry -> entry.permanent()
                                && !knownMacs.contains(entry.mac())
                                && !device.map(Link::tunnel).orElse(false))
                        .map(entry -> namespace.cause(
                                Kind.LinkBroken,
                                "a static neighbour entry sent it to the MAC address %s for %s on %s, and it did not arrive"
                                        .formatted(entry.mac(), address, name),
                                "%s neigh del %s dev %s".formatted(RouteCauses.ip(family), address, name),
                                "Find out what added the entry, or it may come back.")));
    }
}
