package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.Stream;

/**
 * A queueing discipline of traffic control.
 *
 * @param withheld the packets that it has dropped or still holds
 * @param delayed how often it has held a packet back to keep its rate
 * @param sent the bytes that it has passed on
 */
public record Qdisc(int device, int parent, int handle, String kind, long withheld, long delayed, long sent) {
    static final int HEADER = 20;

    private static final int ROOT = -1;
    private static final int TCA_KIND = 1;
    private static final int TCA_STATS2 = 7;
    private static final int STATS_BASIC = 1;
    private static final int STATS_QUEUE = 3;

    static Qdisc read(ByteBuffer message) {
        NetlinkAttributes qdisc = new NetlinkAttributes(message.position(HEADER));
        NetlinkAttributes stats = qdisc.nested(TCA_STATS2);
        ByteBuffer queue = ByteBuffer.wrap(stats.bytes(STATS_QUEUE)).order(ByteOrder.nativeOrder());
        long withheld = Integer.toUnsignedLong(queue.getInt(0)) + Integer.toUnsignedLong(queue.getInt(8));
        long sent = ByteBuffer.wrap(stats.bytes(STATS_BASIC))
                .order(ByteOrder.nativeOrder())
                .getLong(0);
        return new Qdisc(
                message.getInt(4),
                message.getInt(12),
                message.getInt(8),
                qdisc.string(TCA_KIND),
                withheld,
                Integer.toUnsignedLong(queue.getInt(16)),
                sent);
    }

    /** Each qdisc with its counts for the time between two readings. */
    public static Stream<Qdisc> between(List<Qdisc> before, List<Qdisc> after) {
        // Every default child of mq has the handle 0, so only the parent tells them apart.
        return after.stream()
                .flatMap(now -> before.stream()
                        .filter(old -> old.device == now.device && old.parent == now.parent && old.handle == now.handle)
                        .map(old -> new Qdisc(
                                now.device,
                                now.parent,
                                now.handle,
                                now.kind,
                                now.withheld - old.withheld,
                                now.delayed - old.delayed,
                                now.sent - old.sent)));
    }

    /** Those that dropped packets in that time, or hold more. */
    public static Stream<Qdisc> withholding(List<Qdisc> before, List<Qdisc> after) {
        return between(before, after).filter(qdisc -> qdisc.withheld > 0);
    }

    public boolean root() {
        return parent == ROOT;
    }

    /** Whether it runs filters on arriving packets. A clsact also runs them on leaving ones. */
    public boolean ingress() {
        return kind.equals("ingress") || kind.equals("clsact");
    }

    /** Whether it limits the bandwidth. */
    public boolean shapes() {
        return kind.matches("tbf|htb|hfsc|cake");
    }

    /** Whether it exists to lose or delay packets. */
    public boolean impairs() {
        return kind.matches("netem|blackhole");
    }
}
