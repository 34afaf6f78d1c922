package dev.flushpoint.agent.inspect;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus.StaleFlow;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds UDP conntrack entries that lead to no current backend. Every packet renews such an entry, so a client that
 * keeps its source port stays cut off.
 *
 * @param clients the sources whose entries count
 */
record StaleUdpFlows(Supplier<DesiredRoutes> api, Predicate<InetAddress> clients) {
    private static final int MOST = 20;
    /** kube-proxy deletes these entries just after it has changed the rules. */
    private static final Duration GRACE = Duration.ofMillis(1500);

    List<StaleFlow> find(DesiredRoutes routes, MonotonicClock clock) {
        Set<ConntrackEntry> stale = new LinkedHashSet<>();
        Set<InetAddress> local = Interfaces.addresses();
        try (Conntrack conntrack = new Conntrack()) {
            routes.routes().keySet().stream()
                    .filter(frontend -> frontend.protocol() == Frontend.Protocol.UDP)
                    .map(Frontend::family)
                    .distinct()
                    .forEach(family -> conntrack.forEach(family, entry -> {
                        if (stale.size() < MOST && isStale(entry, routes, local)) {
                            stale.add(entry);
                        }
                    }));
            if (!stale.isEmpty()) {
                clock.sleep(GRACE);
                DesiredRoutes now = api.get();
                stale.removeIf(entry -> conntrack
                        .find(entry.original())
                        .filter(same -> same.reply().equals(entry.reply()) && isStale(same, now, local))
                        .isEmpty());
            }
        }
        return stale.stream()
                .map(entry -> new StaleFlow(
                        Frontend.format(entry.original().source()),
                        Frontend.format(entry.original().destination()),
                        entry.translated() ? Frontend.format(entry.reply().source()) : null))
                .toList();
    }

    private boolean isStale(ConntrackEntry entry, DesiredRoutes routes, Set<InetAddress> local) {
        Tuple flow = entry.original();
        if (flow.protocol() != Tuple.UDP || !clients.test(flow.source().getAddress())) {
            return false;
        }
        // An entry that translates nothing is right if it was answered, as by a node-local DNS cache.
        return Frontend.candidates(flow.protocol(), flow.destination(), local::contains)
                .filter(frontend -> Inspector.assigned(frontend, routes))
                .flatMap(frontend -> Stream.ofNullable(routes.routes().get(frontend)))
                .anyMatch(route -> !route.allowed().isEmpty()
                        && (entry.translated()
                                ? !route.allowed().contains(entry.reply().source())
                                : !entry.answered()));
    }
}
