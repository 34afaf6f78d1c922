package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Follows the UDP packet that carries a traced one through a tunnel. A trace ends with its first failure, so the last
 * such packet is that attempt's.
 */
record TunnelCauses(TracedNamespace namespace, Direction direction) {
    private static final Set<Integer> PORTS = Set.of(4789, 8472, 6081);

    /**
     * The rule that dropped it here. There is no command, since every pod's traffic between the nodes needs the port.
     */
    Optional<Cause> dropped() {
        return last(_ -> true)
                .flatMap(packet -> new RuleCauses(packet).dropped().map(cause -> {
                    int port = packet.first().flow().destination().getPort();
                    String what = "it came in a tunnel's packet from %s to UDP port %d, and %s"
                            .formatted(InetAddresses.toAddrString(packet.first().source()), port, cause.what());
                    return new Cause(
                            cause.kind(),
                            what,
                            cause.owner(),
                            null,
                            "Accept UDP port %d from the other nodes' addresses ahead of it, on every node, and find out what added it."
                                    .formatted(port),
                            cause.rule(),
                            false);
                }));
    }

    /** Where it went, if it left this node. */
    Optional<String> sent() {
        return last(packet -> packet.in() == 0)
                .filter(packet -> packet.lastFinished(Hook.postrouting))
                .map(packet -> ", whose packet left for UDP port %d of %s"
                        .formatted(
                                packet.last().flow().destination().getPort(),
                                InetAddresses.toAddrString(packet.last().destination())));
    }

    private Optional<PacketEvents> last(Predicate<TracedPacket> which) {
        List<TraceEvent> outer = namespace.events().stream()
                .filter(event -> event.packet().type() == TracedPacket.Type.DATAGRAM
                        && PORTS.contains(event.packet().flow().destination().getPort())
                        && which.test(event.packet()))
                .toList();
        return IntStream.range(0, outer.size())
                .filter(index -> outer.get(index).starts(Hook.prerouting)
                        || outer.get(index).starts(Hook.output))
                .boxed()
                .reduce((_, later) -> later)
                .map(first -> new PacketEvents(namespace, direction, outer.subList(first, outer.size())));
    }
}
