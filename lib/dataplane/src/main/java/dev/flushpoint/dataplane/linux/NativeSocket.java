package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Optional;

/**
 * A non-blocking IP socket, for what Java's cannot do: raw TCP, any socket option, and the exact errno. It stays in the
 * network namespace of the thread that opened it.
 */
public final class NativeSocket implements AutoCloseable {
    public static final int SOL_SOCKET = 1;

    private static final int SOCK_NONBLOCK = 0x800;
    private static final int SO_ERROR = 4;
    private static final int SO_ATTACH_FILTER = 26;
    private static final short POLLIN = 1;
    private static final short POLLOUT = 4;
    private static final int ADDRESS_SIZE = 28;

    private final int descriptor;
    private final IpFamily family;

    /** The kinds of socket. */
    public enum Type {
        TCP(1, 6),
        UDP(2, 17),
        RAW_TCP(Libc.SOCK_RAW, 6);

        private final int kind;
        private final int protocol;

        Type(int kind, int protocol) {
            this.kind = kind;
            this.protocol = protocol;
        }
    }

    /** @param bytes the start of the datagram, up to the length that was asked for */
    public record Received(InetAddress sender, ByteBuffer bytes, int length) {}

    public NativeSocket(IpFamily family, Type type) {
        this.family = family;
        descriptor = Libc.SOCKET.call(
                NetlinkMessage.code(family), type.kind | SOCK_NONBLOCK | Libc.O_CLOEXEC, type.protocol);
    }

    /** A raw TCP socket at one address, which receives only what the {@link #filter} passes. */
    public static NativeSocket rawTcp(InetAddress address, int[]... filter) {
        NativeSocket socket = new NativeSocket(IpFamily.of(address), Type.RAW_TCP);
        try {
            socket.filter(filter);
            socket.bind(new InetSocketAddress(address, 0));
            return socket;
        } catch (SystemException e) {
            socket.close();
            throw e;
        }
    }

    public void set(int level, int option, int... values) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocateFrom(JAVA_INT, values);
            Libc.SETSOCKOPT.call(descriptor, level, option, value.address(), value.byteSize());
        }
    }

    /** Reads an option that is an int, or the int at an index of one that is a structure. */
    public int get(int level, int option, int index) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(JAVA_INT, index + 1L);
            MemorySegment length = arena.allocateFrom(JAVA_INT, (int) value.byteSize());
            Libc.GETSOCKOPT.call(descriptor, level, option, value.address(), length.address());
            return value.getAtIndex(JAVA_INT, index);
        }
    }

    /** Attaches a classic BPF program. Each instruction is its code, two jump offsets and a constant. */
    private void filter(int[]... program) {
        ByteBuffer code = ByteBuffer.allocate(8 * program.length).order(ByteOrder.nativeOrder());
        for (int[] each : program) {
            code.putShort((short) each[0])
                    .put((byte) each[1])
                    .put((byte) each[2])
                    .putInt(each[3]);
        }
        try (Arena arena = Arena.ofConfined()) {
            long address = arena.allocateFrom(JAVA_BYTE, code.array()).address();
            MemorySegment header = arena.allocateFrom(JAVA_LONG, program.length, address);
            Libc.SETSOCKOPT.call(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, header.address(), header.byteSize());
        }
    }

    public void bind(InetSocketAddress address) {
        try (Arena arena = Arena.ofConfined()) {
            Libc.BIND.call(descriptor, encode(arena, address), ADDRESS_SIZE);
        }
    }

    /** Starts to connect. {@link #connected} gives a TCP socket's result. */
    public void connect(InetSocketAddress address) {
        try (Arena arena = Arena.ofConfined()) {
            Libc.CONNECT.call(descriptor, encode(arena, address), ADDRESS_SIZE);
        } catch (SystemException e) {
            if (e.errno() != SystemException.EINPROGRESS) {
                throw e;
            }
        }
    }

    /**
     * False while no answer has come.
     *
     * @throws SystemException if the answer was a refusal or an ICMP error
     */
    public boolean connected() {
        boolean ready = await(POLLOUT, Duration.ZERO);
        int errno = get(SOL_SOCKET, SO_ERROR, 0);
        if (errno != 0) {
            throw new SystemException("connect", errno);
        }
        return ready;
    }

    public InetSocketAddress localAddress() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(ADDRESS_SIZE);
            Libc.GETSOCKNAME.call(
                    descriptor,
                    address.address(),
                    arena.allocateFrom(JAVA_INT, ADDRESS_SIZE).address());
            return decode(address);
        }
    }

    public void send(byte[] bytes) {
        try (Arena arena = Arena.ofConfined()) {
            Libc.SEND.call(descriptor, arena.allocateFrom(JAVA_BYTE, bytes).address(), bytes.length, 0);
        }
    }

    /**
     * Waits for one datagram.
     *
     * @throws SystemException if an ICMP error came instead
     */
    public Optional<Received> receive(int most, Duration timeout) {
        if (!await(POLLIN, timeout)) {
            return Optional.empty();
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocate(most);
            MemorySegment sender = arena.allocate(ADDRESS_SIZE);
            long size = arena.allocateFrom(JAVA_INT, ADDRESS_SIZE).address();
            int length = Libc.RECVFROM.call(descriptor, bytes.address(), most, Libc.MSG_TRUNC, sender.address(), size);
            return Optional.of(
                    new Received(decode(sender).getAddress(), ByteBuffer.wrap(bytes.toArray(JAVA_BYTE)), length));
        }
    }

    private boolean await(short event, Duration timeout) {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.POLL.call(
                            arena.allocateFrom(JAVA_INT, descriptor, event).address(), 1, timeout.toMillis())
                    > 0;
        }
    }

    private long encode(Arena arena, InetSocketAddress address) {
        ByteBuffer bytes = ByteBuffer.allocate(ADDRESS_SIZE).order(ByteOrder.nativeOrder());
        bytes.putShort((short) NetlinkMessage.code(family)).order(ByteOrder.BIG_ENDIAN);
        bytes.putShort((short) address.getPort())
                .put(family == IpFamily.IPv4 ? 4 : 8, address.getAddress().getAddress());
        return arena.allocateFrom(JAVA_BYTE, bytes.array()).address();
    }

    private InetSocketAddress decode(MemorySegment address) {
        MemorySegment ip = family == IpFamily.IPv4 ? address.asSlice(4, 4) : address.asSlice(8, 16);
        int port = Short.toUnsignedInt(address.asByteBuffer().getShort(2));
        return new InetSocketAddress(NetlinkAttributes.address(ip.toArray(JAVA_BYTE)), port);
    }

    @Override
    public void close() {
        Libc.CLOSE.call(descriptor);
    }
}
