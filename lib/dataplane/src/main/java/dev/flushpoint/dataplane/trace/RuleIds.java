package dev.flushpoint.dataplane.trace;

import dev.flushpoint.dataplane.linux.NftFamily;

/** Names a rule in nftables in the same way for a trace and for a notification of its change. */
public final class RuleIds {
    private RuleIds() {}

    /** @param handle 0 for the chain's policy */
    public static String of(NftFamily family, String table, String chain, long handle) {
        return "%s %s %s%s".formatted(family, table, chain, handle == 0 ? "" : " handle " + handle);
    }
}
