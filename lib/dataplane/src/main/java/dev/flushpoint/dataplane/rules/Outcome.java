package dev.flushpoint.dataplane.rules;

import java.net.InetSocketAddress;
import java.util.Set;

/**
 * What the rules do with one kind of client's new connections to one frontend.
 *
 * @param masqueraded the backends that see the node's address in place of the client's
 * @param admitted the source addresses that reach a backend
 * @param others what becomes of the connections that reach none
 * @param losesSome whether some connections from the admitted sources reach none
 */
public record Outcome(
        Set<InetSocketAddress> backends,
        Set<InetSocketAddress> masqueraded,
        Affinity affinity,
        AddressRanges admitted,
        Set<Fate> others,
        boolean losesSome) {
    /** For how many of the backends a client is sent back to the one that it had. */
    public enum Affinity {
        NONE,
        SOME,
        ALL
    }

    /** What becomes of a connection that no rule translates. */
    public enum Fate {
        REJECTED,
        DROPPED,
        /** It is routed like any other packet. */
        PASSED
    }

    /** Whether no rule acts on these connections. */
    public boolean untouched() {
        return backends.isEmpty() && others.equals(Set.of(Fate.PASSED));
    }
}
