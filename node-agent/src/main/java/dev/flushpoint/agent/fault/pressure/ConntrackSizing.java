package dev.flushpoint.agent.fault.pressure;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import java.util.OptionalLong;

/** What a conntrack table costs, and how this node's was sized. */
final class ConntrackSizing {
    /** A 256-byte slab object and its extensions. It is the kernel's memory, and no pod is charged for it. */
    private static final long BYTES_PER_ENTRY = 400;

    private ConntrackSizing() {}

    /** @throws Refusal if the target is already reached, or the fill needs over half of the available memory */
    static void check(Conntrack.Usage usage, long target, long availableBytes) {
        if (target <= usage.entries()) {
            throw new Refusal(
                    Reason.TargetBelowUse,
                    "The table already holds %d of %d entries, and the level is %d, so there is nothing to add. Set fillPercent to %d or more."
                            .formatted(
                                    usage.entries(), usage.limit(), target, usage.entries() * 100 / usage.limit() + 1));
        }
        long cost = (target - usage.entries()) * BYTES_PER_ENTRY;
        if (cost > availableBytes / 2) {
            throw new Refusal(
                    Reason.NotEnoughMemory,
                    "The fill would take about %s of kernel memory, which is over half of the %s available. Lower fillPercent, or choose a node with more free memory."
                            .formatted(mebibytes(cost), mebibytes(availableBytes)));
        }
    }

    /** @param proxyLimit what kube-proxy sets when it starts; empty if it sets no limit or reports none */
    static String note(Conntrack.Usage usage, OptionalLong proxyLimit) {
        return "The table holds %d of %d entries, which leaves room for %d more. %s Full, it takes about %s, and twice the limit would take about %s."
                .formatted(
                        usage.entries(),
                        usage.limit(),
                        usage.limit() - usage.entries(),
                        proxyLimit.isPresent()
                                ? "kube-proxy's conntrack settings give a limit of %d."
                                        .formatted(proxyLimit.getAsLong())
                                : "kube-proxy's settings give no limit, so it comes from the node.",
                        mebibytes(usage.limit() * BYTES_PER_ENTRY),
                        mebibytes(2 * usage.limit() * BYTES_PER_ENTRY));
    }

    private static String mebibytes(long bytes) {
        return Math.ceilDiv(bytes, 1 << 20) + " MiB";
    }
}
