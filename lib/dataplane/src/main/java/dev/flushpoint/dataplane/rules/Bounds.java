package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Sets;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;

/**
 * The backends that kube-proxy may have chosen. Where the API leaves it a choice, the two sets differ.
 *
 * @param required backends that the rules must lead to
 * @param allowed backends that they may lead to
 * @param optional whether they may also lead to none
 */
public record Bounds(Set<InetSocketAddress> required, Set<InetSocketAddress> allowed, boolean optional) {
    public static final Bounds NONE = new Bounds(Set.of(), Set.of(), false);

    public boolean mayBeEmpty() {
        return optional || allowed.isEmpty();
    }

    /** Bounds that fit whichever of the two applies. */
    public Bounds or(Bounds other) {
        return new Bounds(
                Set.copyOf(Sets.intersection(required, other.required)),
                Set.copyOf(Sets.union(allowed, other.allowed)),
                mayBeEmpty() || other.mayBeEmpty());
    }

    /** What is wrong with rules that lead to these backends, if anything. */
    Optional<String> fault(Set<InetSocketAddress> actual) {
        if (actual.isEmpty()) {
            return mayBeEmpty() ? Optional.empty() : Optional.of("has no rules");
        }
        if (actual.equals(allowed)) {
            return Optional.empty();
        }
        Optional<InetSocketAddress> extra =
                Sets.difference(actual, allowed).stream().findFirst();
        Optional<InetSocketAddress> lacking =
                Sets.difference(required, actual).stream().findFirst();
        return extra.map(backend -> "still leads to " + Frontend.format(backend))
                .or(() -> lacking.map(backend -> "lacks backend " + Frontend.format(backend)));
    }
}
