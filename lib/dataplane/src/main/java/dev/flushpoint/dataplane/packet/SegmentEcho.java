package dev.flushpoint.dataplane.packet;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * Answers a {@link TcpConnection}'s test segments, from inside the backend's network namespace, with segments of the
 * same size. That tests the way back without any help from the application.
 */
public final class SegmentEcho implements AutoCloseable {
    private static final int MOST_ANSWERS = 500;
    private static final int HEADERS = 80;
    private static final Duration POLL = Duration.ofMillis(200);
    // Classic BPF instructions.
    private static final int INDEX_FROM_IP_HEADER = 0xb1;
    private static final int INDEX_FROM_CONSTANT = 0x01;
    private static final int LOAD_WORD_AT_INDEX = 0x40;
    private static final int SHIFT_RIGHT = 0x74;
    private static final int JUMP_IF_EQUAL = 0x15;
    private static final int RETURN = 0x06;

    private final NativeSocket socket;
    private final InetAddress address;

    /** Must be made and served in the backend's network namespace. */
    public SegmentEcho(InetAddress address, Marker marker) {
        this.address = address;
        socket = NativeSocket.rawTcp(
                address,
                new int[] {withIpHeader() ? INDEX_FROM_IP_HEADER : INDEX_FROM_CONSTANT, 0, 0, 0},
                new int[] {LOAD_WORD_AT_INDEX, 0, 0, 4},
                new int[] {SHIFT_RIGHT, 0, 0, 8},
                new int[] {JUMP_IF_EQUAL, 0, 1, marker.value()},
                new int[] {RETURN, 0, 0, -1},
                new int[] {RETURN, 0, 0, 0});
    }

    /** An IPv4 raw socket receives the IP header too. */
    private boolean withIpHeader() {
        return IpFamily.of(address) == IpFamily.IPv4;
    }

    public void serveWhile(BooleanSupplier wanted) {
        for (int answers = 0; answers < MOST_ANSWERS && wanted.getAsBoolean(); ) {
            try {
                answers += socket.receive(HEADERS, POLL).filter(this::answer).isPresent() ? 1 : 0;
            } catch (SystemException stopped) {
                // A rule or a route stopped the echo, which the client notices.
                answers++;
            }
        }
    }

    private boolean answer(NativeSocket.Received packet) {
        ByteBuffer bytes = packet.bytes();
        int tcp = withIpHeader() ? (bytes.get(0) & 0xf) * 4 : 0;
        int payload = packet.length() - tcp - ((bytes.get(tcp + 12) & 0xf0) >> 2);
        if (payload <= 0) {
            return false;
        }
        InetSocketAddress client = new InetSocketAddress(packet.sender(), Short.toUnsignedInt(bytes.getShort(tcp)));
        InetSocketAddress own = new InetSocketAddress(address, Short.toUnsignedInt(bytes.getShort(tcp + 2)));
        int sequence = bytes.getInt(tcp + 4);
        try (SegmentSender sender = new SegmentSender(new Tuple(Tuple.TCP, own, client))) {
            sender.send(bytes.getInt(tcp + 8) + 1, (sequence & ~3) + 1, payload);
        }
        return true;
    }

    @Override
    public void close() {
        socket.close();
    }
}
