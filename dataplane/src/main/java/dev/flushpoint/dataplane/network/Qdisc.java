package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A queueing discipline of traffic control.
 *
 * @param withheld the packets that it has dropped or still holds
 */
public record Qdisc(int device, int handle, String kind, long withheld) {
    static final int HEADER = 20;

    private static final int TCA_KIND = 1;
    private static final int TCA_STATS2 = 7;
    private static final int STATS_QUEUE = 3;

    static Qdisc read(ByteBuffer message) {
        NetlinkAttributes qdisc = new NetlinkAttributes(message.position(HEADER));
        ByteBuffer queue =
                ByteBuffer.wrap(qdisc.nested(TCA_STATS2).bytes(STATS_QUEUE)).order(ByteOrder.nativeOrder());
        long withheld = Integer.toUnsignedLong(queue.getInt(0)) + Integer.toUnsignedLong(queue.getInt(8));
        return new Qdisc(message.getInt(4), message.getInt(8), qdisc.string(TCA_KIND), withheld);
    }

    /** Whether it runs filters on arriving packets. A clsact also runs them on leaving ones. */
    public boolean ingress() {
        return kind.equals("ingress") || kind.equals("clsact");
    }
}
