package dev.flushpoint.results;

import dev.flushpoint.api.node.ConntrackUse;

/** The limit of the conntrack table for a load. */
public final class ConntrackSizing {
    private ConntrackSizing() {}

    /** The power of two that leaves the table at most half full with so many entries. */
    public static long limitFor(long entries) {
        return Long.highestOneBit(2 * entries - 1) << 1;
    }

    public static String change(long entries) {
        long limit = limitFor(entries);
        return "Set kube-proxy's `conntrack.min` to %1$d (`--conntrack-min=%1$d`), and restart it. Full, that table takes %2$d MiB of the node's memory. If its `conntrack.maxPerCore` is 0, set the sysctl `net.netfilter.nf_conntrack_max` instead."
                .formatted(limit, Math.ceilDiv(limit * ConntrackUse.BYTES_PER_ENTRY, 1 << 20));
    }
}
