package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Sets;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one frontend's rules do with a new connection.
 *
 * @param backends those that any client reaches
 * @param outcomes empty if no rule acts on any client, or if a rule is not understood
 * @param unknownRule a rule on the way that is not understood, so that nothing is known of the frontend
 */
public record KernelRoute(
        Set<InetSocketAddress> backends,
        Map<Client, Outcome> outcomes,
        @Nullable String unknownRule) {
    public static final KernelRoute NONE = new KernelRoute(Set.of(), Map.of(), null);

    public static KernelRoute of(Map<Client, Outcome> outcomes) {
        Set<InetSocketAddress> backends = Set.of();
        for (Outcome outcome : outcomes.values()) {
            if (!backends.containsAll(outcome.backends())) {
                backends = Set.copyOf(Sets.union(backends, outcome.backends()));
            }
        }
        return outcomes.values().stream().allMatch(Outcome::untouched)
                ? NONE
                : new KernelRoute(backends, outcomes, null);
    }

    /** Joins the routes at two of a NodePort's addresses, so that a backend too few or too many at either shows. */
    public KernelRoute worse(KernelRoute other) {
        if (outcomes.isEmpty() || other.outcomes.isEmpty()) {
            return outcomes.isEmpty() ? this : other;
        }
        KernelRoute fewer = other.backends.size() < backends.size() ? other : this;
        return new KernelRoute(Set.copyOf(Sets.union(backends, other.backends)), fewer.outcomes, null);
    }

    public static KernelRoute unknown(String rule) {
        return new KernelRoute(Set.of(), Map.of(), rule);
    }
}
