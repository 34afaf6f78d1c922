package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Sets;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the API says about one frontend. Topology hints and traffic policies let kube-proxy choose among the backends,
 * and how it chooses differs by version and mode, so the rules must lie between two bounds.
 *
 * @param required backends that the rules must lead to
 * @param allowed backends that they may lead to
 * @param optional whether the frontend may have no rules although it has backends
 */
public record Route(String service, Set<InetSocketAddress> required, Set<InetSocketAddress> allowed, boolean optional) {

    /** Whether rules that lead to these backends match the route. With no route, there must be no backends. */
    public static boolean accepts(@Nullable Route route, Set<InetSocketAddress> actual) {
        return route == null ? actual.isEmpty() : route.fault(actual).isEmpty();
    }

    /** What is wrong with rules that lead to these backends, if anything. */
    Optional<String> fault(Set<InetSocketAddress> actual) {
        if (!actual.isEmpty() && actual.equals(allowed)) {
            return Optional.empty();
        }
        if (actual.isEmpty()) {
            return optional || allowed.isEmpty() ? Optional.empty() : Optional.of("has no rules");
        }
        Optional<InetSocketAddress> extra =
                Sets.difference(actual, allowed).stream().findFirst();
        Optional<InetSocketAddress> lacking =
                Sets.difference(required, actual).stream().findFirst();
        return extra.map(backend -> "still leads to " + Frontend.format(backend))
                .or(() -> lacking.map(backend -> "lacks backend " + Frontend.format(backend)));
    }
}
