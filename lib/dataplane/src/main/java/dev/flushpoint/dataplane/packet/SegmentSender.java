package dev.flushpoint.dataplane.packet;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/**
 * Sends TCP segments on a connection that the kernel holds, without the kernel's socket knowing. Each segment starts
 * after a gap in the sequence that is never filled, so the receiver acknowledges it at once and never delivers it.
 */
final class SegmentSender implements AutoCloseable {
    private static final int TCP_HEADER = 20;
    private static final int SOL_IPV6 = 41;
    private static final int IP_MTU = 14;
    private static final int IPV6_MTU = 24;
    private static final int[] DROP_ALL = {0x06, 0, 0, 0};
    private static final short PSH_ACK = 0x5018;
    private static final short WINDOW = 512;

    private final NativeSocket socket;
    private final Tuple flow;

    /** Must be made in the sender's network namespace. */
    SegmentSender(Tuple flow) {
        this.flow = flow;
        // A raw socket is given a copy of the other connections' packets, which are none of our business.
        socket = NativeSocket.rawTcp(flow.source().getAddress(), DROP_ALL);
    }

    /** The bytes of a packet that are not TCP data. */
    static int headers(IpFamily family) {
        return TCP_HEADER + (family == IpFamily.IPv4 ? 20 : 40);
    }

    /** Sends less if an ICMP error has lowered the path's MTU, as TCP would. */
    void send(int sequence, int acknowledged, int payload) {
        socket.connect(new InetSocketAddress(flow.destination().getAddress(), 0));
        int mtu = flow.family() == IpFamily.IPv4 ? socket.get(0, IP_MTU, 0) : socket.get(SOL_IPV6, IPV6_MTU, 0);
        ByteBuffer segment = ByteBuffer.allocate(TCP_HEADER + Math.min(payload, mtu - headers(flow.family())));
        segment.putShort((short) flow.source().getPort())
                .putShort((short) flow.destination().getPort());
        segment.putInt(sequence).putInt(acknowledged).putShort(PSH_ACK).putShort(WINDOW);
        socket.send(segment.putShort(checksum(segment)).array());
    }

    /** The payload is all zeros, so only the addresses and the header count. */
    private short checksum(ByteBuffer segment) {
        ByteBuffer words = ByteBuffer.allocate(32 + TCP_HEADER);
        words.put(flow.source().getAddress().getAddress())
                .put(flow.destination().getAddress().getAddress());
        words.put(segment.slice(0, TCP_HEADER)).flip();
        int sum = Tuple.TCP + segment.capacity();
        while (words.hasRemaining()) {
            sum += Short.toUnsignedInt(words.getShort());
        }
        sum = (sum & 0xffff) + (sum >> 16);
        return (short) ~(sum + (sum >> 16));
    }

    @Override
    public void close() {
        socket.close();
    }
}
