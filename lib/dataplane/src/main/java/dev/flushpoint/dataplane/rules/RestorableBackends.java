package dev.flushpoint.dataplane.rules;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Says which backends of saved rules may be restored. kube-proxy may have been unable to follow the API since the loss,
 * and another pod may have a backend's address by now.
 */
public final class RestorableBackends {
    private final KernelRoutes saved;
    private final DesiredRoutes api;

    /** A Service's frontends share their chains, so each must keep what any of them may lead to. */
    private final Map<String, Set<InetSocketAddress>> byService = new HashMap<>();

    private final Supplier<Set<InetSocketAddress>> ofAnyService = Suppliers.memoize(
            () -> byService.values().stream().flatMap(Set::stream).collect(Collectors.toSet()));

    public RestorableBackends(KernelRoutes saved, DesiredRoutes api) {
        this.saved = saved;
        this.api = api;
        api.routes()
                .values()
                .forEach(route -> byService.merge(
                        route.service(), route.allowed(), (some, more) -> Set.copyOf(Sets.union(some, more))));
    }

    public Set<InetSocketAddress> of(Frontend frontend) {
        Route wanted = api.routes().get(frontend);
        return wanted == null ? ofAnyService.get() : byService.getOrDefault(wanted.service(), Set.of());
    }

    public boolean wants(Frontend frontend) {
        return api.routes().containsKey(frontend);
    }

    /**
     * The backends of the frontends that are newer than the saved rules. Their rules were never checked, so if any of
     * them has source ranges, none may be restored.
     */
    public Set<InetSocketAddress> ofAllBut(Set<Frontend> checked) {
        Map<Frontend, Route> newer = Maps.filterEntries(
                api.routes(),
                route -> !checked.contains(route.getKey())
                        && !route.getValue().allowed().isEmpty());
        return newer.values().stream()
                        .anyMatch(route -> route.sourceRanges(saved).isPresent())
                ? Set.of()
                : newer.keySet().stream()
                        .flatMap(frontend -> of(frontend).stream())
                        .collect(Collectors.toSet());
    }

    /** The frontends whose saved rules let in a client that the API now keeps out. They must not be restored. */
    public Set<Frontend> admittingTooMany() {
        return Set.copyOf(Maps.filterEntries(
                        api.routes(), wanted -> wanted.getValue().admitsTooMany(saved.at(wanted.getKey()), saved))
                .keySet());
    }

    /** The backends that remain of each frontend that cannot be restored as it is. */
    public Map<Frontend, Set<InetSocketAddress>> reduced() {
        Map<Frontend, Set<InetSocketAddress>> kept = new HashMap<>();
        saved.frontends().forEach((frontend, had) -> {
            if (had.unknownRule() != null || !of(frontend).containsAll(had.backends())) {
                kept.put(frontend, of(frontend));
            }
        });
        admittingTooMany().forEach(frontend -> kept.put(frontend, Set.of()));
        return kept;
    }
}
