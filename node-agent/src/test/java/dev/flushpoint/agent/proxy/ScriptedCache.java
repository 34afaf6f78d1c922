package dev.flushpoint.agent.proxy;

import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongFunction;
import java.util.function.LongPredicate;

/** A Service cache whose routes the test sets. */
public final class ScriptedCache implements ServiceCache {
    public boolean following = true;
    /** Whether shop/web has changed since a time. */
    public LongPredicate changedSince = _ -> false;

    public LongFunction<List<List<Map<Frontend, Route>>>> history = _ -> List.of();

    /** The API server's answer. */
    public BooleanSupplier confirms = () -> true;

    private DesiredRoutes routes;
    private long version;

    public void set(DesiredRoutes now) {
        routes = now;
        version++;
    }

    @Override
    public Optional<DesiredRoutes> table() {
        return Optional.ofNullable(routes);
    }

    @Override
    public long version() {
        return version;
    }

    @Override
    public boolean following() {
        return following;
    }

    @Override
    public Set<String> changedSince(long nanoTime) {
        return changedSince.test(nanoTime) ? Set.of("shop/web") : Set.of();
    }

    @Override
    public List<List<Map<Frontend, Route>>> history(String service, long sinceNanos) {
        return history.apply(sinceNanos);
    }

    @Override
    public boolean confirms(String service) {
        return confirms.getAsBoolean();
    }
}
