package dev.flushpoint.agent.trace;

import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport.Role;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Picks the events of the packet that a failed probe depended on, out of those of all marked packets. */
record PacketSelector(Marker marker, int flow, PodProbe probe) {

    /** The packet's passages through a namespace. Some CNIs send it out of a node, and back in. */
    List<PacketEvents> select(TracedNamespace namespace, Role role, Direction direction) {
        List<TraceEvent> events = namespace.events().stream()
                .filter(event -> matches(event.packet(), direction))
                .toList();
        // A pod that calls its own Service sees each packet twice: as its sender, and as its receiver.
        boolean sender = (role == Role.Client) == (direction == Direction.Request);
        return split(namespace, events).stream()
                .filter(passage -> role == Role.Node || (sender ? sent(passage) : received(passage)))
                .limit(role == Role.Node ? 2 : 1)
                .map(passage -> new PacketEvents(namespace, direction, passage))
                .toList();
    }

    private static boolean sent(List<TraceEvent> passage) {
        return passage.getFirst().starts(Hook.output);
    }

    /** A packet for the pod's own address is sent and, over loopback, received in one passage. */
    private static boolean received(List<TraceEvent> passage) {
        return !sent(passage) || passage.stream().anyMatch(event -> event.starts(Hook.prerouting));
    }

    private boolean matches(TracedPacket packet, Direction direction) {
        int sequence = marker.sequence(flow);
        boolean request = direction == Direction.Request;
        if (packet.type() == TracedPacket.Type.DATAGRAM) {
            return packet.id() == flow && request == isQuery(packet);
        }
        if (probe.result().afterHandshake()) {
            return request
                    ? packet.type() == TracedPacket.Type.DATA && (packet.id() & ~3) == sequence
                    : packet.type()
                                    == (Boolean.TRUE.equals(probe.bothWays())
                                            ? TracedPacket.Type.DATA
                                            : TracedPacket.Type.ACK)
                            && packet.acknowledged() == sequence + 1;
        }
        return request
                ? packet.type() == TracedPacket.Type.SYN && packet.id() == sequence
                : (packet.type() == TracedPacket.Type.SYN || packet.type() == TracedPacket.Type.RESET)
                        && packet.acknowledged() == sequence + 1;
    }

    /** An echo server returns a query unchanged, so the direction is told by the port that the packet goes to. */
    private boolean isQuery(TracedPacket packet) {
        return !serverPorts().contains(packet.flow().source().getPort());
    }

    private Set<Integer> serverPorts() {
        return Stream.of(probe.address(), probe.finalAddress())
                .map(address -> Frontend.backend(address).getPort())
                .collect(Collectors.toSet());
    }

    /** A new passage begins when a packet that has left arrives again, on an interface other than loopback. */
    private static List<List<TraceEvent>> split(TracedNamespace namespace, List<TraceEvent> events) {
        List<List<TraceEvent>> passages = new ArrayList<>();
        boolean left = true;
        for (TraceEvent event : events) {
            boolean arrives = event.starts(Hook.prerouting)
                    && !namespace
                            .stack
                            .link(event.packet().in())
                            .map(Link::loopback)
                            .orElse(false);
            if (passages.isEmpty() || (left && arrives)) {
                passages.add(new ArrayList<>());
                left = false;
            }
            passages.getLast().add(event);
            left = left || event.ends(Hook.postrouting);
        }
        return passages;
    }
}
