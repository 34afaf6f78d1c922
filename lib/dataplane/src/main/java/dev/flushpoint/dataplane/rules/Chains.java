package dev.flushpoint.dataplane.rules;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Follows jumps between chains. */
public final class Chains {
    private Chains() {}

    public static Set<String> reachable(Collection<String> roots, Function<String, List<String>> targets) {
        Set<String> found = new LinkedHashSet<>();
        Deque<String> next = new ArrayDeque<>(roots);
        while (!next.isEmpty()) {
            String chain = next.pop();
            if (found.add(chain)) {
                targets.apply(chain).reversed().forEach(next::push);
            }
        }
        return found;
    }
}
