package dev.flushpoint.agent.proxy;

import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** A Service cache whose routes the test sets. */
public final class ScriptedCache implements ServiceCache {
    public boolean following = true;
    public boolean quiet = true;
    public List<List<Map<Frontend, Route>>> history = List.of();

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
    public boolean quietFor(String service, Duration time) {
        return quiet;
    }

    @Override
    public List<List<Map<Frontend, Route>>> history(String service, long sinceNanos) {
        return history;
    }

    @Override
    public boolean confirms(String service) {
        return confirms.getAsBoolean();
    }
}
