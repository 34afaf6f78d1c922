package dev.flushpoint.dataplane.packet;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Identifies one diagnosis's packets. NAT rewrites addresses and ports, so the mark is in a place that it leaves alone:
 * the first three bytes of a TCP sequence number, which the answer acknowledges, or the name in a DNS query, which the
 * answer repeats.
 *
 * @param value 24 bits
 */
public record Marker(int value) {
    /** The number of flows that one marker tells apart. */
    public static final int FLOWS = 256;
    /** Where {@link #label()} stands in a query or its answer, counted from the UDP header. */
    public static final int LABEL_OFFSET = 21;

    public static Marker random() {
        return new Marker(ThreadLocalRandom.current().nextInt(1 << 24));
    }

    /**
     * Each of the first 64 flows has four sequence numbers: the SYN's, one that is left out, and the starts of two test
     * segments. The others take the numbers in between, and can have only a handshake.
     */
    public int sequence(int flow) {
        return (value << 8) | ((flow % 64) << 2) | (flow / 64);
    }

    /** The bytes that begin every marked sequence number. */
    public byte[] prefix() {
        return Arrays.copyOf(Ints.toByteArray(sequence(0)), 3);
    }

    public byte[] label() {
        return "fp%06x".formatted(value).getBytes(UTF_8);
    }

    /**
     * A DNS query whose id is the flow. It asks for a name that does not exist, in the cluster's own domain so that no
     * server forwards it.
     */
    public byte[] query(int flow, String domain) {
        ByteBuffer query = ByteBuffer.allocate(320);
        query.putShort((short) flow).putShort((short) 0x100).putShort((short) 1).position(12);
        query.put((byte) label().length).put(label());
        for (String part : Splitter.on('.').omitEmptyStrings().split(domain)) {
            query.put((byte) part.length()).put(part.getBytes(UTF_8));
        }
        query.put((byte) 0).putShort((short) 1).putShort((short) 1);
        return Arrays.copyOf(query.array(), query.position());
    }
}
