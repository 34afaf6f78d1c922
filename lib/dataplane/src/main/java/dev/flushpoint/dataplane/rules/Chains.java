package dev.flushpoint.dataplane.rules;

import com.google.common.collect.ImmutableSet;
import com.google.common.graph.Traverser;
import java.util.Collection;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Follows jumps between chains. */
public final class Chains {
    private Chains() {}

    /** The roots, and every chain that they lead to. The order is depth-first, which keeps a Service's together. */
    public static Set<String> reachable(Collection<String> roots, Function<String, Stream<String>> targets) {
        return ImmutableSet.copyOf(
                Traverser.<String>forGraph(chain -> targets.apply(chain).toList())
                        .depthFirstPreOrder(roots));
    }
}
