package dev.flushpoint.dataplane.copy;

import dev.flushpoint.dataplane.linux.NftSocket;

/** What kube-proxy keeps in one table. */
public interface TableLayout {

    /** What a chain is for, which decides whether it counts as lost when it is empty, and when it is put back. */
    enum Role {
        /** Another owner's, and not copied. */
        FOREIGN,
        /** Holds kube-proxy's hooks among other owners' rules. */
        BUILT_IN,
        /** Serves all Services, and is never empty. */
        SHARED,
        /** Serves all Services. kube-proxy may empty it, so it counts as lost only together with a SHARED chain. */
        SHARED_OR_EMPTY,
        /** Must be back before any Service is, if another chain leads to it. */
        BEFORE_SERVICES,
        SERVICE,
        /** Rejects what no Service's chain has translated, so it must not be back before those are. */
        AFTER_SERVICES
    }

    NftSocket.Table table();

    Role role(String chain);

    /** Whether a rule of a built-in chain is kube-proxy's. */
    default boolean isHook(CopiedRule rule) {
        return false;
    }
}
