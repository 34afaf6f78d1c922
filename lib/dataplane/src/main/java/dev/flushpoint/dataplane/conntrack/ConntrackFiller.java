package dev.flushpoint.dataplane.conntrack;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.BitSet;
import java.util.OptionalInt;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Creates synthetic conntrack entries without sending a packet. Each entry is a numbered UDP flow between documentation
 * addresses. The port is not a NodePort, so kube-proxy's clean-up leaves the entry alone.
 */
public final class ConntrackFiller implements AutoCloseable {
    /**
     * The bytes "FL", 0, "P". The mark is matched on all 32 bits, and avoids the bits that kube-proxy (0x4000, 0x8000),
     * portmap (0x2000), Cilium (0xf00) and the AWS CNI (0x80) use.
     */
    public static final long MARK = 0x464c0050L;

    private static final int NEW = 0x100;
    private static final int CTA_TIMEOUT = 7;
    /** The kernel refuses a status without CONFIRMED. */
    private static final int CONFIRMED = 0x8;

    private static final int SEEN_REPLY_AND_ASSURED = 0x6;
    /** Each message of a batch can cause an error reply, and all replies must fit the receive buffer. */
    private static final int BATCH = 128;

    private final NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.NETFILTER);
    private final BitSet made = new BitSet();
    private final int status;

    /** @param pinned whether the entries are assured, so that the kernel will not evict them */
    public ConntrackFiller(boolean pinned) {
        status = CONFIRMED | (pinned ? SEEN_REPLY_AND_ASSURED : 0);
    }

    /** Adds up to this many entries: fewer if the table has no room for them. */
    public void add(int count, Duration timeout) {
        int[] numbers = IntStream.iterate(made.nextClearBit(0), number -> made.nextClearBit(number + 1))
                .limit(count)
                .toArray();
        IntStream.of(numbers).forEach(made::set);
        send(numbers, NetlinkMessage.CREATE_ONLY, timeout);
    }

    /**
     * Renews the timeout of up to {@code count} entries, starting at entry number {@code from}.
     *
     * @return the entry number to continue from, or empty after the last entry
     */
    public OptionalInt renew(int from, int count, Duration timeout) {
        int[] numbers = IntStream.iterate(made.nextSetBit(from), at -> at >= 0, at -> made.nextSetBit(at + 1))
                .limit(count)
                .toArray();
        send(numbers, 0, timeout);
        return numbers.length < count ? OptionalInt.empty() : OptionalInt.of(numbers[count - 1] + 1);
    }

    private void send(int[] numbers, int flags, Duration timeout) {
        long seconds = Math.max(1, timeout.plusMillis(999).toSeconds());
        MessageTemplate template = new MessageTemplate(number -> entry(number, flags, seconds));
        for (int start = 0; start < numbers.length; start += BATCH) {
            int first = start;
            socket.batch(
                    Math.min(BATCH, numbers.length - first), i -> template.numbered(numbers[first + i]), (i, error) -> {
                        switch (error.errno()) {
                            // The table or a hash chain is full, or the entry was evicted.
                            case SystemException.ENOMEM, SystemException.ENOSPC, SystemException.ENOENT ->
                                made.clear(numbers[first + i]);
                            // An expired entry may not have been collected yet. The renewal tries again.
                            case SystemException.EEXIST, SystemException.ETIME -> {}
                            default -> throw error;
                        }
                    });
        }
    }

    private NetlinkMessage entry(int number, int flags, long seconds) {
        Tuple original = tuple(number);
        NetlinkMessage message = Conntrack.message(NEW, flags, IpFamily.IPv4)
                .nest(ConntrackEntry.CTA_TUPLE_ORIG, original::write)
                .be32(CTA_TIMEOUT, seconds);
        return flags == 0
                ? message
                : message.nest(ConntrackEntry.CTA_TUPLE_REPLY, original.reversed()::write)
                        .be32(ConntrackEntry.CTA_STATUS, status)
                        .be32(Conntrack.CTA_MARK, MARK);
    }

    /** The number's 31 bits are spread over the source port and the last byte of each address. */
    static Tuple tuple(int number) {
        InetAddress source = NetlinkAttributes.address(new byte[] {(byte) 192, 0, 2, (byte) (number >> 15)});
        InetAddress destination = NetlinkAttributes.address(new byte[] {(byte) 198, 51, 100, (byte) (number >> 23)});
        int port = 0x8000 | (number & 0x7fff);
        return new Tuple(Tuple.UDP, new InetSocketAddress(source, port), new InetSocketAddress(destination, 9));
    }

    /** One message that is patched for each entry. Building each anew adds 50% to the kernel's own time. */
    private static final class MessageTemplate {
        /** For each byte that {@link #tuple} takes from the entry number, that byte's bit offset in the number. */
        private static final int[] SHIFTS = {0, 8, 15, 23};

        private final NetlinkMessage message;
        private final ByteBuffer bytes;
        private final int[][] places = new int[SHIFTS.length][];

        MessageTemplate(IntFunction<NetlinkMessage> entries) {
            message = entries.apply(0);
            bytes = message.finish(0);
            for (int field = 0; field < SHIFTS.length; field++) {
                ByteBuffer other = entries.apply(1 << SHIFTS[field]).finish(0);
                places[field] = IntStream.range(0, bytes.limit())
                        .filter(at -> bytes.get(at) != other.get(at))
                        .toArray();
            }
        }

        NetlinkMessage numbered(int number) {
            for (int field = 0; field < SHIFTS.length; field++) {
                for (int at : places[field]) {
                    // The source port's top bit is always set.
                    bytes.put(at, (byte) (number >> SHIFTS[field] | (SHIFTS[field] == 8 ? 0x80 : 0)));
                }
            }
            return message;
        }
    }

    @Override
    public void close() {
        socket.close();
    }
}
