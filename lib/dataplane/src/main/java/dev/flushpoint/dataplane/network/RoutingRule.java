package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.net.InetAddress;
import java.nio.ByteBuffer;

/**
 * An {@code ip rule}.
 *
 * @param table the routing table that it selects, or 0 if it discards packets
 */
public record RoutingRule(int priority, Prefix from, Prefix to, int mark, int mask, String action, int table) {
    private static final int FRA_DST = 1;
    private static final int FRA_SRC = 2;
    private static final int FRA_PRIORITY = 6;
    private static final int FRA_FWMARK = 10;
    private static final int FRA_TABLE = 15;
    private static final int FRA_FWMASK = 16;

    static RoutingRule read(ByteBuffer message, IpFamily family) {
        NetlinkAttributes rule = new NetlinkAttributes(message.position(IpRoute.HEADER));
        return new RoutingRule(
                rule.u32(FRA_PRIORITY, 0),
                Prefix.read(rule, FRA_SRC, Byte.toUnsignedInt(message.get(2)), family),
                Prefix.read(rule, FRA_DST, Byte.toUnsignedInt(message.get(1)), family),
                rule.u32(FRA_FWMARK, 0),
                rule.u32(FRA_FWMASK, 0),
                IpRoute.type(message),
                rule.u32(FRA_TABLE, 0));
    }

    /** Only the addresses and the mark are compared, so the rule may have a further condition that is not met. */
    public boolean mayMatch(InetAddress source, InetAddress destination, int packetMark) {
        return from.contains(source) && to.contains(destination) && (packetMark & mask) == mark;
    }

    public boolean discards() {
        return IpRoute.discards(action);
    }

    /** The rule as {@code ip rule} shows it. */
    public String text() {
        return "%d: from %s%s%s %s"
                .formatted(
                        priority,
                        from.length() == 0 ? "all" : from,
                        to.length() == 0 ? "" : " to " + to,
                        mask == 0 ? "" : " fwmark 0x%x".formatted(mark),
                        discards() ? action : "lookup " + Integer.toUnsignedString(table));
    }
}
