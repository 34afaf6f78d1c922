package dev.flushpoint.dataplane.rules;

import java.util.Set;

/** kube-proxy's state at one moment. Its edits touch nothing that is not kube-proxy's. */
public interface Snapshot {
    /** The dump, for the journal. */
    String text();

    KernelRoutes table();

    /** The way of a packet that arrives from a pod or from outside. It ends where the rules do. */
    RulePath trace(Frontend frontend);

    /** Removes what the scope covers. */
    RuleChange flush(FlushScope scope);

    /**
     * Reads the kernel, and puts back what {@link #flush} removed and is still missing. It overwrites nothing that
     * kube-proxy has written since, and revives nothing that kube-proxy has dropped.
     */
    RuleChange repair(FlushScope scope);

    /** Reads the kernel, and makes kube-proxy's state as it is here. Only for a snapshot that still matches the API. */
    RuleChange restore();

    /** Whether so much is gone that kube-proxy will notice: the canary that it polls, or its whole table. */
    default boolean wiped() {
        return false;
    }

    /** Reads the kernel, and moves hooks that kube-proxy made anew back to their places among other owners' rules. */
    default RuleChange reorder() {
        return RuleChange.NONE;
    }

    /** Whether the chains by which kube-proxy notices a firewall reload are missing. Only iptables mode has them. */
    default boolean lacksCanaries() {
        return false;
    }

    /**
     * Removes something that carries no traffic, and whose loss leads kube-proxy to a full sync.
     *
     * @param resyncService the frontends of a Service that is about to change for this purpose
     */
    RuleChange provokeFullSync(Set<Frontend> resyncService);
}
