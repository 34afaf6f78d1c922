package dev.flushpoint.dataplane.conntrack;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Reads and deletes conntrack entries. Every delete names a tuple or a mark, or it would flush the whole table. */
public final class Conntrack implements AutoCloseable {
    static final int CTA_MARK = 8;

    private static final int CTA_MARK_MASK = 21;
    private static final int CTA_STATS_INVALID = 4;
    private static final int CTA_STATS_INSERT_FAILED = 9;
    private static final int CTA_STATS_DROP = 10;
    private static final int CTA_STATS_EARLY_DROP = 11;
    private static final int GET_STATS_CPU = 0x104;
    private static final int GET = 0x101;
    private static final int DELETE = 0x102;
    private static final int NFGENMSG = 4;

    private final NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.NETFILTER);

    /** The entries in this network namespace, and the kernel's limit on them. */
    public record Usage(long entries, long limit) {
        public int percent() {
            return (int) (entries * 100 / Math.max(1, limit));
        }
    }

    /** The kernel's counts of packets dropped by a full table, and of evicted entries. Both wrap at 32 bits. */
    public record Losses(int drops, int evictions) {
        public long dropsSince(Losses earlier) {
            return Integer.toUnsignedLong(drops - earlier.drops);
        }

        public long evictionsSince(Losses earlier) {
            return Integer.toUnsignedLong(evictions - earlier.evictions);
        }
    }

    public static Losses losses() {
        Map<String, Long> sums = counters(Map.of("drop", CTA_STATS_DROP, "early_drop", CTA_STATS_EARLY_DROP));
        return new Losses(
                sums.getOrDefault("drop", 0L).intValue(),
                sums.getOrDefault("early_drop", 0L).intValue());
    }

    /** The counts of packets that conntrack could not place or could not keep, by the names of {@code conntrack -S}. */
    public static Map<String, Long> errors() {
        return counters(
                Map.of("invalid", CTA_STATS_INVALID, "insert_failed", CTA_STATS_INSERT_FAILED, "drop", CTA_STATS_DROP));
    }

    /** Sums the processors' counters. They are read through netlink, as not every kernel has them in /proc/net/stat. */
    private static Map<String, Long> counters(Map<String, Integer> types) {
        Map<String, Long> sums = new TreeMap<>();
        try (Conntrack conntrack = new Conntrack()) {
            conntrack.socket.request(message(GET_STATS_CPU, NetlinkMessage.DUMP, IpFamily.IPv4), reply -> {
                NetlinkAttributes cpu = new NetlinkAttributes(reply.position(NFGENMSG));
                types.forEach((name, type) -> sums.merge(name, cpu.be32(type), Long::sum));
            });
        }
        return sums;
    }

    public static Usage usage() {
        return new Usage(setting("nf_conntrack_count"), setting("nf_conntrack_max"));
    }

    public static long setting(String name) {
        // Files.readString first reads one byte, and a sysctl returns its value only to a read at offset 0.
        try (BufferedReader reader = Files.newBufferedReader(Path.of("/proc/sys/net/netfilter", name))) {
            return Long.parseLong(requireNonNullElse(reader.readLine(), ""));
        } catch (IOException e) {
            throw new SystemException("read " + name, e);
        }
    }

    public Optional<ConntrackEntry> find(Tuple original) {
        List<ConntrackEntry> found = new ArrayList<>(1);
        about(original, GET, reply -> found.add(flow(reply)));
        return found.stream().findFirst();
    }

    public void delete(Tuple original) {
        about(original, DELETE, _ -> {});
    }

    /** Streams one family's whole table. */
    public void forEach(IpFamily family, Consumer<ConntrackEntry> flows) {
        socket.request(message(GET, NetlinkMessage.DUMP, family), reply -> flows.accept(flow(reply)));
    }

    /**
     * At most about that many of one family's entries. The kernel lists them by their hashes, so they are a fair
     * sample.
     */
    public static List<ConntrackEntry> sample(IpFamily family, int most) {
        List<ConntrackEntry> found = new ArrayList<>();
        try (Conntrack conntrack = new Conntrack()) {
            conntrack.socket.requestUntil(
                    message(GET, NetlinkMessage.DUMP, family),
                    reply -> found.add(flow(reply)),
                    () -> found.size() >= most);
        }
        return found;
    }

    /** Reads one family's whole table and deletes the default zone's entries that match. */
    public void deleteIf(IpFamily family, Predicate<ConntrackEntry> unwanted) {
        try (Conntrack deleter = new Conntrack()) {
            forEach(family, flow -> {
                if (flow.zone() == 0 && unwanted.test(flow)) {
                    deleter.delete(flow.original());
                }
            });
        }
    }

    /** Deletes the entries with exactly this mark. Older kernels ignore a zone filter and would delete everything. */
    public void deleteMarked(long mark) {
        socket.request(marked(DELETE, NetlinkMessage.ACK, mark), _ -> {});
    }

    public long countMarked(long mark) {
        AtomicLong count = new AtomicLong();
        socket.request(marked(GET, NetlinkMessage.DUMP, mark), _ -> count.incrementAndGet());
        return count.get();
    }

    private static NetlinkMessage marked(int type, int flags, long mark) {
        if ((int) mark == 0) {
            throw new IllegalArgumentException("mark 0 is every ordinary entry's");
        }
        return message(type, flags, IpFamily.IPv4).be32(CTA_MARK, mark).be32(CTA_MARK_MASK, 0xffffffffL);
    }

    private void about(Tuple original, int type, Consumer<ByteBuffer> replies) {
        NetlinkMessage message = message(type, NetlinkMessage.ACK, original.family());
        socket.request(message.nest(ConntrackEntry.CTA_TUPLE_ORIG, original::write), replies, SystemException.ENOENT);
    }

    static NetlinkMessage message(int type, int flags, IpFamily family) {
        return new NetlinkMessage(type, flags, new byte[] {(byte) NetlinkMessage.code(family), 0, 0, 0});
    }

    private static ConntrackEntry flow(ByteBuffer reply) {
        return ConntrackEntry.read(new NetlinkAttributes(reply.position(NFGENMSG)));
    }

    @Override
    public void close() {
        socket.close();
    }
}
