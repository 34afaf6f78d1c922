package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.cni.Cnis;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.Neighbour;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Follows the UDP packet that carries a traced one through a tunnel. A trace ends with its first failure, so the last
 * such packet is that attempt's.
 */
record TunnelCauses(TracedNamespace namespace, Direction direction) {
    private static final Set<Integer> PORTS = Set.of(4789, 8472, 6081);
    private static final String ANY_MAC = "00:00:00:00:00:00";

    /**
     * The rule that dropped it here. There is no command, since every pod's traffic between the nodes needs the port.
     */
    Optional<Cause> dropped() {
        return last(Hook.prerouting, Hook.output)
                .flatMap(packet -> new RuleCauses(packet).dropped().map(cause -> {
                    int port = packet.first().flow().destination().getPort();
                    String what = arrival(packet) + ", and " + cause.what();
                    boolean cni =
                            Cnis.ALL.stream().anyMatch(known -> known.name().equals(cause.owner()));
                    String advice = !cni
                            ? "Accept UDP port %d from the other nodes' addresses ahead of it, on every node, and find out what added it."
                                    .formatted(port)
                            : cause.enforcesAPolicy()
                                    ? "Allow UDP port %d between the nodes in the CNI's policy for the nodes themselves."
                                            .formatted(port)
                                    : cause.advice();
                    return new Cause(cause.kind(), what, cause.owner(), null, advice, cause.rule(), false);
                }));
    }

    /** It was delivered on this node, and no traced packet was seen after it. */
    Optional<Cause> notUnwrapped() {
        return last(Hook.prerouting, Hook.output)
                .filter(packet -> Stream.of(IpFamily.values())
                                .anyMatch(family -> CniCauses.hasTunnel(namespace, family))
                        && packet.lastFinished(Hook.input)
                        && packet.events().getLast().equals(namespace.events().getLast()))
                .map(packet -> {
                    List<String> tunnels = namespace.stack.links().stream()
                            .filter(Link::udpTunnel)
                            .map(link -> "%s (%s)".formatted(link.name(), link.up() ? link.mac() : "down"))
                            .toList();
                    String checksums = namespace.risenDropCounters().stream()
                            .filter(name -> name.endsWith("CsumErrors"))
                            .map(". %s rose"::formatted)
                            .collect(Collectors.joining());
                    String what = "%s, and did not come out of it. The node's tunnels: %s%s"
                            .formatted(arrival(packet), String.join(", ", tunnels), checksums);
                    return namespace
                            .cause(
                                    Kind.LinkBroken,
                                    what,
                                    "The sender must have that MAC address in `ip neigh`, and the same port and VNI. A wrong checksum points to its offloading. "
                                            + CniCauses.restartAgent(namespace))
                            .notAPolicy();
                });
    }

    private static String arrival(PacketEvents outer) {
        TracedPacket first = outer.first();
        return "it came in a tunnel's packet from %s to UDP port %d"
                .formatted(
                        InetAddresses.toAddrString(first.source()),
                        first.flow().destination().getPort());
    }

    /**
     * A CNI writes two static entries for each other node: its tunnel's MAC address, and the node's address for that.
     */
    Optional<Cause> wrongEntry(IpRoute route, InetAddress pod) {
        InetAddress gateway = route.gateway();
        Optional<Link> tunnel =
                namespace.stack.link(route.device()).filter(link -> link.kind().equals("vxlan") && link.up());
        if (gateway == null || tunnel.isEmpty()) {
            return Optional.empty();
        }
        Optional<String> mac = namespace
                .stack
                .neighbour(route.device(), gateway)
                .filter(entry -> !entry.unanswered())
                .map(Neighbour::mac);
        List<Neighbour> entries = namespace.stack.forwardingEntries(route.device());
        Optional<Neighbour> entry = entries.stream()
                .filter(each -> mac.equals(Optional.of(each.mac())))
                .findFirst();
        if (entry.isPresent()) {
            return toAnotherHost(tunnel.get(), entry.get().address(), pod);
        }
        return entries.stream().anyMatch(each -> each.mac().equals(ANY_MAC)) || sent().isPresent()
                ? Optional.empty()
                : Optional.of(namespace
                        .cause(
                                Kind.LinkBroken,
                                "the tunnel %s has no %s, where %s leads"
                                        .formatted(
                                                tunnel.get().name(),
                                                mac.map("forwarding entry (`bridge fdb`) for %s"::formatted)
                                                        .orElse("neighbour entry for "
                                                                + InetAddresses.toAddrString(gateway)),
                                                new RouteCauses(namespace).withItsRule(route)),
                                CniCauses.restartAgent(namespace))
                        .notAPolicy());
    }

    private Optional<Cause> toAnotherHost(Link tunnel, InetAddress host, InetAddress pod) {
        return Optional.ofNullable(namespace.scope.nodeAddresses().get(pod))
                .filter(node -> IpFamily.of(node) == IpFamily.of(host) && !node.equals(host))
                .map(node -> namespace
                        .cause(
                                Kind.LinkBroken,
                                "the tunnel %s sends that node's packets to %s, and it did not arrive. Kubernetes knows the node as %s"
                                        .formatted(
                                                tunnel.name(),
                                                InetAddresses.toAddrString(host),
                                                InetAddresses.toAddrString(node)),
                                "If the nodes are not meant to use that network, the CNI on the other node has picked the wrong interface: set flanneld's --iface, or Calico's IP autodetection. If they are, check that network.")
                        .notAPolicy());
    }

    /** Where it went, if it left this node. */
    Optional<String> sent() {
        return last(Hook.output)
                .filter(packet -> packet.lastFinished(Hook.postrouting))
                .map(packet -> ", whose packet left for UDP port %d of %s"
                        .formatted(
                                packet.last().flow().destination().getPort(),
                                InetAddresses.toAddrString(packet.last().destination())));
    }

    /** The last outer packet that began its way here in one of these hooks. */
    private Optional<PacketEvents> last(Hook... first) {
        List<List<TraceEvent>> packets = new ArrayList<>();
        for (TraceEvent event : namespace.events()) {
            if (event.packet().type() == TracedPacket.Type.DATAGRAM
                    && PORTS.contains(event.packet().flow().destination().getPort())) {
                if (packets.isEmpty() || event.starts(Hook.prerouting) || event.starts(Hook.output)) {
                    packets.add(new ArrayList<>());
                }
                packets.getLast().add(event);
            }
        }
        return packets.reversed().stream()
                .filter(events -> Stream.of(first).anyMatch(events.getFirst()::starts))
                .findFirst()
                .map(events -> new PacketEvents(namespace, direction, events));
    }
}
