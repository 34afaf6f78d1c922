package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.util.Optional;

/** One of kube-proxy's modes: how its rules are read, and how it behaves when they are removed. */
public interface ProxyMode {
    Dataplane open(IpFamily family);

    /** "nft" or "legacy". Empty if the mode does not use iptables. */
    Optional<String> iptablesBackend();

    /**
     * Whether kube-proxy looks for a canary chain once a sync period, and rewrites all its rules when that is gone.
     * Otherwise it takes a change of a Service's endpoints, after {@link Snapshot#provokeFullSync}.
     */
    default boolean usesCanaries() {
        return false;
    }

    /** Whether kube-proxy can sync by a timer alone. Where it uses canaries, the timer only looks for those. */
    default boolean syncsPeriodically() {
        return !usesCanaries();
    }

    /** Whether a flush stops loadBalancerSourceRanges from being enforced while traffic still flows. */
    boolean exposesSourceRanges(FlushScope.Kind flush);

    /** Whether a flush deletes kube-proxy's own nftables table, by which other programs tell kube-proxy's mode. */
    default boolean deletesOwnTable(FlushScope.Kind flush) {
        return false;
    }

    /** A cheap digest of the state that changes without a kernel notification. Empty if there is no such state. */
    default String fingerprint() {
        return "";
    }

    /** The kernel facility, such as "IPVS", that sends no notification of this kind of loss, if there is one. */
    default Optional<String> unannouncedBy(boolean hookLost) {
        return Optional.empty();
    }
}
