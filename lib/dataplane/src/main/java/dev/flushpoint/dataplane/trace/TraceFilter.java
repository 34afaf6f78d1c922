package dev.flushpoint.dataplane.trace;

import com.google.common.primitives.Shorts;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.Marker;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The packets to trace: those of one protocol that carry the marker, or else every SYN to the ports.
 *
 * @param ports the server's ports, before and after NAT. A TCP marker is short, so the port must match too.
 */
public record TraceFilter(int protocol, Marker marker, Set<Integer> ports, boolean everySyn) {
    /** Others' connections can be many, and each traced packet costs the kernel dozens of messages. */
    static final int SYNS_PER_SECOND = 25;

    private static final int FLAGS_OFFSET = 13;
    private static final byte SYN = 0x02;
    private static final byte SYN_ACK = 0x12;
    /** UDP, the tunnel's own, and Ethernet. */
    private static final int TUNNEL_HEADERS = 8 + 8 + 14;

    private static final byte SYN_WITH_ECN = (byte) 0xc2;

    public TraceFilter(int protocol, Marker marker, Set<Integer> ports) {
        this(protocol, marker, ports, false);
    }

    /** Bytes at an offset from the start of the transport header. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Field(int offset, byte[] value) {}

    /** A packet is traced if it has all the fields of one alternative. */
    List<List<Field>> alternatives() {
        if (everySyn) {
            return ports.stream()
                    .map(port -> new Field(2, Shorts.toByteArray(port.shortValue())))
                    .flatMap(port -> Stream.of(SYN, SYN_WITH_ECN)
                            .map(flags -> List.of(port, new Field(FLAGS_OFFSET, new byte[] {flags}))))
                    .toList();
        }
        if (protocol == Tuple.UDP) {
            return List.of(List.of(new Field(Marker.LABEL_OFFSET, marker.label())));
        }
        return ports.stream()
                .map(port -> Shorts.toByteArray(port.shortValue()))
                .flatMap(port -> Stream.of(
                        List.of(new Field(2, port), new Field(4, marker.prefix())),
                        List.of(new Field(0, port), new Field(8, marker.prefix()))))
                .toList();
    }

    /**
     * The alternatives for the outer packet of VXLAN, or of Geneve with no options, around a marked IPv4 or IPv6 one. A
     * TCP packet counts only if it is part of the handshake.
     */
    Stream<List<Field>> inTunnels() {
        Stream<List<Field>> inner = protocol == Tuple.UDP
                ? alternatives().stream()
                : Stream.of(
                        List.of(new Field(4, marker.prefix()), new Field(FLAGS_OFFSET, new byte[] {SYN})),
                        List.of(new Field(8, marker.prefix()), new Field(FLAGS_OFFSET, new byte[] {SYN_ACK})));
        return inner.filter(_ -> !everySyn)
                .flatMap(fields -> Stream.of(20, 40)
                        .map(ipHeader -> fields.stream()
                                .map(field -> new Field(TUNNEL_HEADERS + ipHeader + field.offset, field.value))
                                .toList()));
    }
}
