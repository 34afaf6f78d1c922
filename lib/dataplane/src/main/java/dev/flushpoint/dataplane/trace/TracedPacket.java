package dev.flushpoint.dataplane.trace;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/**
 * A packet's headers at one point of its way.
 *
 * @param id a TCP packet's sequence number, or a DNS message's id
 * @param acknowledged a TCP packet's acknowledgement number
 * @param in the index of the interface that it arrived on, or 0
 * @param out the index of the interface that it will leave by, or 0
 */
public record TracedPacket(Tuple flow, int ttl, Type type, int id, int acknowledged, int in, int out, int mark) {
    private static final int NETWORK_HEADER = 8;
    private static final int TRANSPORT_HEADER = 9;
    private static final int IIF = 10;
    private static final int OIF = 12;
    private static final int MARK = 14;
    private static final int HEADER_BYTES = 20;
    private static final int SYN = 0x02;
    private static final int RST = 0x04;

    /** What a packet is for. */
    public enum Type {
        SYN,
        RESET,
        ACK,
        DATA,
        DATAGRAM
    }

    static boolean isIn(NetlinkAttributes event) {
        return event.has(NETWORK_HEADER);
    }

    /** Empty for a packet that is not plain TCP or UDP, which some other program must be tracing. */
    static Optional<TracedPacket> read(NetlinkAttributes event) {
        ByteBuffer ip = ByteBuffer.wrap(event.bytes(NETWORK_HEADER));
        boolean v4 = (ip.get(0) & 0xf0) == 0x40;
        if (ip.limit() < (v4 ? 20 : 40) || !event.has(TRANSPORT_HEADER)) {
            return Optional.empty();
        }
        ByteBuffer header = ByteBuffer.wrap(Arrays.copyOf(event.bytes(TRANSPORT_HEADER), HEADER_BYTES));
        int protocol = ip.get(v4 ? 9 : 6);
        int size = v4 ? 4 : 16;
        int sourceAt = v4 ? 12 : 8;
        Tuple flow = new Tuple(
                protocol,
                endpoint(ip, sourceAt, size, header.getShort(0)),
                endpoint(ip, sourceAt + size, size, header.getShort(2)));
        int length = v4 ? Short.toUnsignedInt(ip.getShort(2)) : 40 + Short.toUnsignedInt(ip.getShort(4));
        boolean tcp = protocol == Tuple.TCP;
        return Optional.of(new TracedPacket(
                        flow,
                        Byte.toUnsignedInt(ip.get(v4 ? 8 : 7)),
                        tcp ? tcpType(header, length - (v4 ? 20 : 40)) : Type.DATAGRAM,
                        tcp ? header.getInt(4) : header.getShort(8),
                        header.getInt(8),
                        number(event, IIF),
                        number(event, OIF),
                        number(event, MARK)))
                .filter(_ -> tcp || protocol == Tuple.UDP);
    }

    private static Type tcpType(ByteBuffer header, int length) {
        if ((header.get(13) & (SYN | RST)) != 0) {
            return (header.get(13) & SYN) != 0 ? Type.SYN : Type.RESET;
        }
        return length > (header.get(12) & 0xf0) >> 2 ? Type.DATA : Type.ACK;
    }

    private static InetSocketAddress endpoint(ByteBuffer ip, int at, int size, short port) {
        byte[] address = new byte[size];
        ip.get(at, address);
        return new InetSocketAddress(NetlinkAttributes.address(address), Short.toUnsignedInt(port));
    }

    private static int number(NetlinkAttributes event, int type) {
        return event.has(type) ? (int) event.be32(type) : 0;
    }

    public InetAddress source() {
        return flow.source().getAddress();
    }

    public InetAddress destination() {
        return flow.destination().getAddress();
    }
}
