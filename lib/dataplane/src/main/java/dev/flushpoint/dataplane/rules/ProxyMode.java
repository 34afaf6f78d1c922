package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.util.Optional;

/** One of kube-proxy's modes: how its rules are read, and how it behaves when they are removed. */
public interface ProxyMode {
    /** The ways to make kube-proxy rewrite all its rules. kube-proxy has no API for that. */
    enum FullSyncMethod {
        /** Delete the canary chain, which kube-proxy looks for once a sync period. */
        DELETE_CANARY,
        /** Change a Service's endpoints, after {@link Snapshot#provokeFullSync}. */
        CHANGE_SERVICE
    }

    Dataplane open(IpFamily family);

    /** The settings as they take effect in this mode. */
    default ProxySettings interpret(ProxySettings configured) {
        return configured;
    }

    /** "nft" or "legacy". Empty if the mode does not use iptables. */
    Optional<String> iptablesBackend();

    FullSyncMethod fullSyncMethod();

    /** Whether kube-proxy can sync by a timer alone in this mode. */
    default boolean syncsPeriodically() {
        return true;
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
