package dev.flushpoint.dataplane.rules;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Follows jumps between chains. */
public final class Chains {
    private Chains() {}

    /** The roots, and every chain that they lead to. */
    public static Set<String> reachable(Collection<String> roots, Function<String, Stream<String>> targets) {
        Set<String> seen = new LinkedHashSet<>(roots);
        Deque<String> open = new ArrayDeque<>(seen);
        while (!open.isEmpty()) {
            targets.apply(open.remove()).filter(seen::add).forEach(open::add);
        }
        return seen;
    }
}
