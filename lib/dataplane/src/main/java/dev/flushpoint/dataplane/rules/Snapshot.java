package dev.flushpoint.dataplane.rules;

import com.google.common.collect.ImmutableMultimap;
import com.google.common.collect.Multimap;
import java.util.Set;
import java.util.function.Predicate;

/** kube-proxy's kernel state at one moment. The changes that a snapshot computes touch no other owner's state. */
public interface Snapshot {
    default KernelRoutes table(ProxySettings settings) {
        return table(settings, _ -> true);
    }

    /** Evaluates only some frontends, which on a large cluster takes far less time. */
    KernelRoutes table(ProxySettings settings, Predicate<Frontend> which);

    /**
     * Holds for each frontend whose packets may end differently than in an earlier snapshot, and perhaps for others.
     */
    default Predicate<Frontend> changedSince(Snapshot earlier) {
        return _ -> true;
    }

    /** The chains at which each frontend's own rules begin. */
    default Multimap<Frontend, String> entryChains() {
        return ImmutableMultimap.of();
    }

    RulePath trace(Frontend frontend, ProxySettings settings);

    /** How many backends have a chain of their own. In iptables mode kube-proxy has at least that many endpoints. */
    default long backendChains() {
        return 0;
    }

    /** Removes what the scope covers. */
    RuleChange flush(FlushScope scope);

    /**
     * Reads the kernel, and restores what {@link #flush} removed and is still missing. The repair overwrites nothing
     * that kube-proxy has written since, and revives nothing that kube-proxy has dropped.
     */
    RuleChange repair(FlushScope scope);

    /**
     * Reads the kernel, and restores what is missing after a loss of unknown extent, as far as the API still calls for
     * it.
     * Where there is a copy of the rules, lost chains are left to that.
     *
     * @param served the frontends that have a backend
     */
    RuleChange repairLoss(RestorableBackends backends, Set<Frontend> served);

    /** Reads the kernel, and resets kube-proxy's state to this snapshot, which must still match the API. */
    RuleChange restore();

    /** Whether kube-proxy will notice the loss, because its canary chain or its whole table is gone. */
    default boolean wiped() {
        return false;
    }

    /** Reads the kernel, and moves hooks that kube-proxy recreated back to their places among other owners' rules. */
    default RuleChange reorder() {
        return RuleChange.NONE;
    }

    /**
     * Removes something that carries no traffic, and whose loss leads kube-proxy to a full sync.
     *
     * @param resyncService the frontends of the Service whose endpoints are about to be changed to trigger a sync
     */
    RuleChange provokeFullSync(Set<Frontend> resyncService);
}
