package dev.flushpoint.dataplane.trace;

import com.google.common.primitives.Shorts;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.Marker;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The packets to trace: those of one protocol that carry the marker.
 *
 * @param ports the server's ports, before and after NAT. A TCP marker is short, so the port must match too.
 */
public record TraceFilter(int protocol, Marker marker, Set<Integer> ports) {
    /** Bytes at an offset from the start of the transport header. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Field(int offset, byte[] value) {}

    /** A packet is traced if it has all the fields of one alternative. */
    List<List<Field>> alternatives() {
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
}
