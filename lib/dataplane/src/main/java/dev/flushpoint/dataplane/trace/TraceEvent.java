package dev.flushpoint.dataplane.trace;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NftFamily;

/**
 * One line of an nftables trace: a rule that matched, or the end of a chain.
 *
 * @param handle the rule's, or 0 if the chain ended
 */
public record TraceEvent(
        NftFamily family, String table, String chain, long handle, Verdict verdict, TracedPacket packet) {
    static final int ID = 6;

    private static final int TABLE = 1;
    private static final int CHAIN = 2;
    private static final int RULE_HANDLE = 3;
    private static final int VERDICT = 5;
    private static final int POLICY = 16;

    /** What happens next. */
    public enum Verdict {
        DROP,
        ACCEPT,
        /** The packet was handed to a program, or to another interface. */
        TAKEN,
        CONTINUE,
        JUMP,
        RETURN
    }

    static TraceEvent read(NftFamily family, NetlinkAttributes event, TracedPacket packet) {
        int code = (int)
                (event.has(POLICY) ? event.be32(POLICY) : event.nested(VERDICT).be32(1));
        // The upper bits of a verdict for netfilter hold an errno or a queue's number.
        Verdict verdict = switch (code < 0 && code >= -5 ? code : code & 0xff) {
            case 0 -> Verdict.DROP;
            case 1 -> Verdict.ACCEPT;
            case -1, -2 -> Verdict.CONTINUE;
            case -3, -4 -> Verdict.JUMP;
            case -5 -> Verdict.RETURN;
            default -> Verdict.TAKEN;
        };
        long handle = event.has(RULE_HANDLE) && !event.has(POLICY) ? event.be64(RULE_HANDLE) : 0;
        return new TraceEvent(family, event.string(TABLE), event.string(CHAIN), handle, verdict, packet);
    }

    /** Whether it comes from a {@link TraceTable}, and so only shows where the packet was. */
    public boolean own() {
        return table.startsWith(TraceTable.PREFIX);
    }

    public boolean starts(Hook hook) {
        return own() && chain.equals(hook + TraceTable.START);
    }

    public boolean ends(Hook hook) {
        return own() && chain.equals(hook + TraceTable.END);
    }

    public boolean bridged() {
        return family == NftFamily.bridge;
    }
}
