package dev.flushpoint.dataplane.conntrack;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import java.net.InetSocketAddress;

/** One direction of a tracked flow. */
public record Tuple(int protocol, InetSocketAddress source, InetSocketAddress destination) {
    public static final int TCP = 6;
    public static final int UDP = 17;

    private static final int CTA_TUPLE_IP = 1;
    private static final int CTA_TUPLE_PROTO = 2;
    private static final int CTA_IP_V4_SRC = 1;
    private static final int CTA_IP_V6_SRC = 3;
    private static final int CTA_PROTO_NUM = 1;
    private static final int CTA_PROTO_SRC_PORT = 2;
    private static final int CTA_PROTO_DST_PORT = 3;

    public IpFamily family() {
        return IpFamily.of(source.getAddress());
    }

    /** The other direction, when nothing is translated. */
    @SuppressWarnings("ArgumentSelectionDefectChecker")
    public Tuple reversed() {
        return new Tuple(protocol, destination, source);
    }

    void write(NetlinkMessage message) {
        int sourceType = family() == IpFamily.IPv4 ? CTA_IP_V4_SRC : CTA_IP_V6_SRC;
        byte[] from = source.getAddress().getAddress();
        byte[] to = destination.getAddress().getAddress();
        message.nest(CTA_TUPLE_IP, ip -> ip.bytes(sourceType, from).bytes(sourceType + 1, to));
        message.nest(
                CTA_TUPLE_PROTO,
                ports -> ports.bytes(CTA_PROTO_NUM, (byte) protocol)
                        .be16(CTA_PROTO_SRC_PORT, source.getPort())
                        .be16(CTA_PROTO_DST_PORT, destination.getPort()));
    }

    /** A protocol without ports, such as ICMP, reads as port 0. */
    static Tuple read(NetlinkAttributes tuple) {
        NetlinkAttributes ip = tuple.nested(CTA_TUPLE_IP);
        NetlinkAttributes ports = tuple.nested(CTA_TUPLE_PROTO);
        int sourceType = ip.has(CTA_IP_V4_SRC) ? CTA_IP_V4_SRC : CTA_IP_V6_SRC;
        boolean hasPorts = ports.has(CTA_PROTO_SRC_PORT);
        return new Tuple(
                ports.u8(CTA_PROTO_NUM),
                new InetSocketAddress(ip.address(sourceType), hasPorts ? ports.be16(CTA_PROTO_SRC_PORT) : 0),
                new InetSocketAddress(ip.address(sourceType + 1), hasPorts ? ports.be16(CTA_PROTO_DST_PORT) : 0));
    }
}
