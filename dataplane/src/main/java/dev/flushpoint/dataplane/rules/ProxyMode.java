package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.util.Optional;

/** One of kube-proxy's modes: how its rules are read, and how it behaves when they are removed. */
public interface ProxyMode {
    /** The ways to make kube-proxy rewrite all its rules. It has no signal or endpoint for that. */
    enum FullSyncMethod {
        /** Delete the canary chain, which kube-proxy looks for once a sync period. */
        DELETE_CANARY,
        /** Change a Service's endpoints, after {@link Snapshot#provokeFullSync}. */
        CHANGE_SERVICE
    }

    Dataplane open(IpFamily family);

    /** "nft" or "legacy". Empty if the mode does not use iptables. */
    Optional<String> iptablesBackend();

    FullSyncMethod fullSyncMethod();

    /** Whether kube-proxy can sync by a timer alone in this mode. */
    default boolean syncsPeriodically() {
        return true;
    }

    /** Whether a flush stops loadBalancerSourceRanges from being enforced while traffic still flows. */
    boolean exposesSourceRanges(FlushScope.Kind flush);

    /** The scope with which {@link Snapshot#repair} restores the most, for a loss whose extent is unknown. */
    default FlushScope.Kind widestRepair() {
        return FlushScope.Kind.Everything;
    }

    /** A cheap digest of the state whose changes the kernel does not announce. Empty if it announces them all. */
    default String fingerprint() {
        return "";
    }

    /** The kernel facility, such as "IPVS", that sent no notification of this kind of loss. Empty if one was sent. */
    default Optional<String> unannouncedBy(boolean hookLost) {
        return Optional.empty();
    }
}
