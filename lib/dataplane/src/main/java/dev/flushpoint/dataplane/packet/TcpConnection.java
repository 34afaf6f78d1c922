package dev.flushpoint.dataplane.packet;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** One test connection. It carries no data that an application could read, and ends with a reset. */
public final class TcpConnection implements AutoCloseable {
    private static final int SOL_TCP = 6;
    private static final int SO_LINGER = 13;
    private static final int TCP_MAXSEG = 2;
    private static final int TCP_INFO = 11;
    private static final int TCP_QUICKACK = 12;
    private static final int TCP_REPAIR = 19;
    private static final int TCP_REPAIR_QUEUE = 20;
    private static final int TCP_QUEUE_SEQ = 21;
    private static final int RECEIVE_QUEUE = 1;
    private static final int SEND_QUEUE = 2;
    private static final int REPAIR_OFF_WITHOUT_PROBE = -1;
    private static final int ESTABLISHED = 1;
    private static final int CLOSE = 7;
    // Indexes of 32-bit words in struct tcp_info.
    private static final int STATE = 0;
    private static final int OPTIONS = 1;
    private static final int SEGMENTS_IN = 35;
    private static final int DATA_SEGMENTS_IN = 38;
    private static final int TIMESTAMPS_OPTION = 0x100;
    private static final int TIMESTAMPS_BYTES = 12;
    private static final int SMALL_PAYLOAD = 8;

    private final NativeSocket socket;
    private final InetSocketAddress target;
    private final int sequence;
    private @Nullable SegmentSender sender;
    private int segmentsBefore;
    private int dataBefore;

    /** What has become of a test segment so far. */
    public enum Delivery {
        /** The peer has not acknowledged it. */
        LOST,
        /** The peer acknowledged it, and no {@link SegmentEcho} came back. */
        ACKNOWLEDGED,
        ECHOED,
        /** The peer's application has closed the connection, so nothing can be told. */
        CLOSED
    }

    /** Must be made in the client's network namespace. */
    public TcpConnection(InetSocketAddress target, int sequence) {
        this.target = target;
        this.sequence = sequence;
        socket = new NativeSocket(IpFamily.of(target.getAddress()), NativeSocket.Type.TCP);
    }

    /**
     * Sends the SYN, and returns the flow.
     *
     * @param handshakeOnly holds back the handshake's last packet, so that a prompt close takes no place in the
     *     server's accept queue
     */
    public Tuple start(boolean handshakeOnly, boolean straightToBackend) {
        socket.set(NativeSocket.SOL_SOCKET, SO_LINGER, 1, 0);
        socket.set(SOL_TCP, TCP_QUICKACK, handshakeOnly ? 0 : 1);
        // Repair mode is the only way to choose a connection's first sequence number.
        socket.set(SOL_TCP, TCP_REPAIR, 1);
        socket.set(SOL_TCP, TCP_REPAIR_QUEUE, SEND_QUEUE);
        socket.set(SOL_TCP, TCP_QUEUE_SEQ, sequence);
        socket.set(SOL_TCP, TCP_REPAIR, 0);
        SourcePorts.random(straightToBackend).ifPresent(this::takePort);
        socket.connect(target);
        return new Tuple(Tuple.TCP, socket.localAddress(), target);
    }

    /**
     * Left to itself, the kernel gives one destination's connections neighbouring ports, and so tests few of its range.
     */
    private void takePort(int port) {
        try {
            socket.bind(new InetSocketAddress(
                    NetlinkAttributes.address(new byte[target.getAddress().getAddress().length]), port));
        } catch (SystemException inUse) {
            // Connecting can still share a port with a connection to another address.
        }
    }

    /** Does not wait. See {@link NativeSocket#connected}. */
    public boolean connected() {
        return socket.connected();
    }

    /** The length of the largest IP packet that this connection would send, after any MSS clamping. */
    public int fullSize() {
        int timestamps = (info(OPTIONS) & TIMESTAMPS_OPTION) == 0 ? 0 : TIMESTAMPS_BYTES;
        return socket.get(SOL_TCP, TCP_MAXSEG, 0) + timestamps + SegmentSender.headers(family());
    }

    /** Sends one test segment, unless the peer has closed. Must be called in the client's network namespace. */
    public void send(boolean fullSize) {
        if (sender == null) {
            sender = new SegmentSender(new Tuple(Tuple.TCP, socket.localAddress(), target));
        }
        segmentsBefore = info(SEGMENTS_IN);
        dataBefore = info(DATA_SEGMENTS_IN);
        if (established()) {
            int payload = fullSize ? fullSize() - SegmentSender.headers(family()) : SMALL_PAYLOAD;
            sender.send(sequence + (fullSize ? 3 : 2), nextExpected(), payload);
        }
    }

    /** Of the last segment that was sent. */
    public Delivery delivery() {
        if (info(DATA_SEGMENTS_IN) != dataBefore) {
            return Delivery.ECHOED;
        }
        if (!established()) {
            return Delivery.CLOSED;
        }
        return info(SEGMENTS_IN) == segmentsBefore ? Delivery.LOST : Delivery.ACKNOWLEDGED;
    }

    /** Whether it has ended with a reset, and not with the peer's FIN. */
    public boolean wasReset() {
        return (info(STATE) & 0xff) == CLOSE;
    }

    private int nextExpected() {
        socket.set(SOL_TCP, TCP_REPAIR, 1);
        socket.set(SOL_TCP, TCP_REPAIR_QUEUE, RECEIVE_QUEUE);
        int next = socket.get(SOL_TCP, TCP_QUEUE_SEQ, 0);
        socket.set(SOL_TCP, TCP_REPAIR, REPAIR_OFF_WITHOUT_PROBE);
        return next;
    }

    public boolean established() {
        return (info(STATE) & 0xff) == ESTABLISHED;
    }

    private int info(int index) {
        return socket.get(SOL_TCP, TCP_INFO, index);
    }

    private IpFamily family() {
        return IpFamily.of(target.getAddress());
    }

    @Override
    public void close() {
        socket.close();
        if (sender != null) {
            sender.close();
        }
    }
}
