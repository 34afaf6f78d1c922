package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** A netlink socket. It stays in the network namespace of the thread that opened it. One thread uses it at a time. */
public final class NetlinkSocket implements AutoCloseable {
    public static final int ROUTE = 0;
    public static final int XFRM = 6;
    public static final int NETFILTER = 12;
    public static final int GENERIC = 16;

    private static final int AF_NETLINK = 16;
    private static final int SO_RCVTIMEO = 20;
    private static final int SO_SNDBUFFORCE = 32;
    private static final int SO_RCVBUFFORCE = 33;

    private static final int MSG_DONTWAIT = 0x40;
    private static final int TYPE_AT = 4;
    private static final int FLAGS_AT = 6;
    private static final int SEQUENCE_AT = 8;
    private static final int SENDER_AT = 12;
    private static final int NLMSG_ERROR = 2;
    private static final int NLMSG_DONE = 3;
    private static final int BUFFER = 64 * 1024;

    private final MemorySegment buffer = Arena.ofAuto().allocate(BUFFER, Long.BYTES);
    private final int descriptor;
    private int sequence;

    public NetlinkSocket(int protocol) {
        descriptor = Libc.SOCKET.call(AF_NETLINK, Libc.SOCK_RAW | Libc.O_CLOEXEC, protocol);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment tenSeconds = arena.allocateFrom(JAVA_LONG, 10, 0);
            set(SO_RCVTIMEO, tenSeconds);
        }
    }

    private void set(int option, MemorySegment value) {
        Libc.SETSOCKOPT.call(descriptor, NativeSocket.SOL_SOCKET, option, value.address(), value.byteSize());
    }

    /**
     * Sends a request that has the ACK or the DUMP flag, and passes on each reply's payload, which is valid only
     * during the call.
     *
     * @throws SystemException with the kernel's errno
     */
    public void request(NetlinkMessage message, Consumer<ByteBuffer> replies) {
        requestUntil(message, replies, () -> false);
    }

    /** Like {@link #request}, and stops reading early. After that the socket can only be closed. */
    public void requestUntil(NetlinkMessage message, Consumer<ByteBuffer> replies, BooleanSupplier enough) {
        ByteBuffer bytes = message.finish(++sequence);
        int length = bytes.remaining();
        buffer.asByteBuffer().put(bytes);
        Libc.SEND.call(descriptor, buffer.address(), length, 0);
        boolean done = false;
        while (!done && !enough.getAsBoolean()) {
            int received = Libc.RECV.call(descriptor, buffer.address(), BUFFER, Libc.MSG_TRUNC);
            if (received > BUFFER) {
                throw new SystemException("a netlink reply of " + received + " bytes is too long");
            }
            done = deliver(buffer.asByteBuffer().limit(received), sequence, replies);
        }
    }

    /** Sends a change. The errno {@code alreadyDone} means that the change was made before, and is ignored. */
    public void change(NetlinkMessage message, int alreadyDone) {
        request(message, _ -> {}, alreadyDone);
    }

    public void request(NetlinkMessage message, Consumer<ByteBuffer> replies, int harmlessErrno) {
        try {
            request(message, replies);
        } catch (SystemException e) {
            if (e.errno() != harmlessErrno) {
                throw e;
            }
        }
    }

    /**
     * Sends many requests that have no ACK flag in one call. The kernel handles them one by one and answers only those
     * that fail, so the last request gets the ACK flag, and its answer marks the end.
     *
     * @param failures receives each failed request's index
     */
    public void batch(int count, IntFunction<NetlinkMessage> requests, BiConsumer<Integer, SystemException> failures) {
        int first = sequence + 1;
        ByteBuffer bytes = buffer.asByteBuffer().order(ByteOrder.nativeOrder());
        int last = 0;
        for (int i = 0; i < count; i++) {
            last = bytes.position();
            bytes.put(requests.apply(i).finish(++sequence));
        }
        bytes.putShort(last + FLAGS_AT, (short) (bytes.getShort(last + FLAGS_AT) | NetlinkMessage.ACK));
        Libc.SEND.call(descriptor, buffer.address(), bytes.position(), 0);
        int index;
        do {
            Libc.RECV.call(descriptor, buffer.address(), BUFFER, 0);
            index = bytes.getInt(SEQUENCE_AT) - first;
            int errno = -bytes.getInt(NetlinkMessage.HEADER);
            if (errno != 0 && index >= 0) {
                failures.accept(index, new SystemException("netlink", errno));
            }
        } while (index != count - 1);
    }

    /**
     * Sends the messages in one call, as an nftables transaction must be. The kernel has handled them when the call
     * returns, and answers only those that fail.
     */
    public void transaction(List<NetlinkMessage> messages) {
        List<ByteBuffer> encoded =
                messages.stream().map(message -> message.finish(++sequence)).toList();
        int length = encoded.stream().mapToInt(ByteBuffer::remaining).sum();
        try (Arena arena = Arena.ofConfined()) {
            if (length > BUFFER) {
                set(SO_SNDBUFFORCE, arena.allocateFrom(JAVA_INT, length));
            }
            MemorySegment bytes = arena.allocate(length);
            encoded.forEach(bytes.asByteBuffer()::put);
            Libc.SEND.call(descriptor, bytes.address(), length, 0);
        }
        List<Integer> errors = new ArrayList<>();
        drain((_, _, payload) -> errors.add(-payload.getInt(0)));
        if (!errors.isEmpty()) {
            throw new SystemException("netlink", errors.getFirst());
        }
    }

    /** The id by which notifications name this socket. It has one from its first request on. */
    public int port() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(JAVA_INT, 3);
            Libc.GETSOCKNAME.call(
                    descriptor,
                    address.address(),
                    arena.allocateFrom(JAVA_INT, (int) address.byteSize()).address());
            return address.getAtIndex(JAVA_INT, 1);
        }
    }

    /** Receives a multicast group's messages. */
    public interface Subscriber {
        /** @param sender the port id of the socket whose request caused the message */
        void message(int type, int sender, ByteBuffer payload);
    }

    /** @param backlogBytes the receive buffer's limit; the kernel allocates only what is waiting to be read */
    public void subscribe(int group, int backlogBytes) {
        try (Arena arena = Arena.ofConfined()) {
            set(SO_RCVBUFFORCE, arena.allocateFrom(JAVA_INT, backlogBytes));
            MemorySegment address = arena.allocateFrom(JAVA_INT, AF_NETLINK, 0, 1 << (group - 1));
            Libc.BIND.call(descriptor, address.address(), address.byteSize());
        }
    }

    /**
     * Waits for one datagram, for ten seconds at most.
     *
     * @throws SystemException if messages were lost
     */
    public void receive(Subscriber subscriber) {
        receive(subscriber, 0);
    }

    /** Like {@link #receive}, for all the datagrams that have arrived. It does not wait. */
    public void drain(Subscriber subscriber) {
        boolean more = true;
        while (more) {
            more = receive(subscriber, MSG_DONTWAIT);
        }
    }

    private boolean receive(Subscriber subscriber, int flags) {
        int received;
        try {
            received = Libc.RECV.call(descriptor, buffer.address(), BUFFER, flags);
        } catch (SystemException e) {
            if (e.errno() == SystemException.EAGAIN) {
                return false;
            }
            throw e;
        }
        ByteBuffer datagram = buffer.asByteBuffer().limit(received).order(ByteOrder.nativeOrder());
        for (int at = 0; at < received; at += NetlinkMessage.align(datagram.getInt(at))) {
            ByteBuffer payload = payload(datagram, at);
            subscriber.message(datagram.getShort(at + TYPE_AT), datagram.getInt(at + SENDER_AT), payload);
        }
        return true;
    }

    /** Passes on the replies in one datagram, and says whether it held the last. */
    static boolean deliver(ByteBuffer datagram, int sequence, Consumer<ByteBuffer> replies) {
        datagram.order(ByteOrder.nativeOrder());
        for (int at = 0; at < datagram.limit(); at += NetlinkMessage.align(datagram.getInt(at))) {
            ByteBuffer payload = payload(datagram, at);
            int type = datagram.getShort(at + TYPE_AT);
            // Replies to an earlier, abandoned request may still be queued.
            if (datagram.getInt(at + SEQUENCE_AT) == sequence) {
                if (type == NLMSG_ERROR || type == NLMSG_DONE) {
                    if (payload.getInt(0) < 0) {
                        throw new SystemException("netlink", -payload.getInt(0));
                    }
                    return true;
                }
                replies.accept(payload);
            }
        }
        return false;
    }

    private static ByteBuffer payload(ByteBuffer datagram, int at) {
        int length = datagram.limit() - at < NetlinkMessage.HEADER ? 0 : datagram.getInt(at);
        if (length < NetlinkMessage.HEADER + Integer.BYTES || length > datagram.limit() - at) {
            throw new SystemException("a netlink message is cut short");
        }
        return datagram.slice(at + NetlinkMessage.HEADER, length - NetlinkMessage.HEADER)
                .order(ByteOrder.nativeOrder());
    }

    @Override
    public void close() {
        Libc.CLOSE.call(descriptor);
    }
}
