package dev.flushpoint.dataplane.rules;

import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Sets;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the API says about one frontend.
 *
 * @param backends bounds on the backends that all clients together reach
 * @param serving backends that a flow may stay on, which include those that terminate and still serve
 * @param options null if only the backends are compared
 * @param variants if not every kube-proxy reads the Service alike, the route for each. This route then fits all of
 *     them.
 */
public record Route(
        String service,
        Bounds backends,
        Set<InetSocketAddress> serving,
        @Nullable RouteOptions options,
        NavigableMap<Variant, Route> variants) {
    /** A kube-proxy of this minor version, or of a later one that has no variant of its own. */
    public record Variant(boolean readsIpMode, int minor) implements Comparable<Variant> {
        private static final Comparator<Variant> ORDER =
                Comparator.comparing(Variant::readsIpMode).thenComparingInt(Variant::minor);

        @Override
        public int compareTo(Variant other) {
            return ORDER.compare(this, other);
        }
    }

    public Route(String service, Bounds backends, Set<InetSocketAddress> serving, @Nullable RouteOptions options) {
        this(service, backends, serving, options, ImmutableSortedMap.of());
    }

    public Route(String service, Set<InetSocketAddress> required, Set<InetSocketAddress> allowed, boolean optional) {
        this(service, new Bounds(required, allowed, optional), allowed, null);
    }

    public static Route ofVariants(NavigableMap<Variant, Route> variants) {
        Route any = variants.values().stream().reduce(Route::or).orElseThrow();
        return Set.copyOf(variants.values()).size() == 1
                ? any
                : new Route(any.service, any.backends, any.serving, null, variants);
    }

    public Set<InetSocketAddress> allowed() {
        return backends.allowed();
    }

    public boolean optional() {
        return backends.optional();
    }

    /** A route that fits whichever of the two applies. */
    public Route or(Route other) {
        return equals(other)
                ? this
                : new Route(service, backends.or(other.backends), Set.copyOf(Sets.union(serving, other.serving)), null);
    }

    /** Whether a frontend's rules match the route. With no route, there must be no rules. */
    public static boolean accepts(@Nullable Route route, Frontend frontend, KernelRoutes kernel) {
        KernelRoute actual = kernel.at(frontend);
        return route == null
                ? actual.equals(KernelRoute.NONE)
                : route.backendFault(actual, kernel)
                        .or(() -> route.optionFault(frontend, kernel))
                        .isEmpty();
    }

    private Route under(ProxySettings settings) {
        Map.Entry<Variant, Route> own = settings.minor() == 0
                ? null
                : variants.floorEntry(new Variant(settings.readsIpMode(), settings.minor()));
        return own == null ? this : own.getValue();
    }

    Optional<String> backendFault(KernelRoute actual, KernelRoutes kernel) {
        return under(kernel.settings()).backends.fault(actual.backends());
    }

    Optional<RouteOptions.Sources> sourceRanges(KernelRoutes kernel) {
        return Optional.ofNullable(under(kernel.settings()).options).map(RouteOptions::sources);
    }

    /** Whether these rules let in a client that is outside the loadBalancerSourceRanges. */
    boolean admitsTooMany(KernelRoute actual, KernelRoutes kernel) {
        Outcome outside = actual.outcomes().get(Client.OUTSIDE);
        return outside != null
                && sourceRanges(kernel)
                        .map(ranges -> ranges.required().with(ranges.tolerated()))
                        .filter(permitted ->
                                !outside.admitted().without(permitted).isEmpty())
                        .isPresent();
    }

    /**
     * What else is wrong with rules whose backends are right, if anything. A lost hook or shared rule changes every
     * Service's options, and is no fault of this one's rules.
     */
    Optional<String> optionFault(Frontend frontend, KernelRoutes kernel) {
        return Optional.ofNullable(under(kernel.settings()).options)
                .filter(_ -> kernel.missingHooks().isEmpty()
                        && kernel.missingShared().isEmpty())
                .flatMap(wanted -> new OptionComparison(wanted, frontend, kernel).fault());
    }
}
