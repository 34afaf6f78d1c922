package dev.flushpoint.agent.services;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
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
import java.util.ArrayList;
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
public record StaleUdpFlows(Supplier<DesiredRoutes> api, Predicate<InetAddress> clients) {
    /** Bounds the agent's memory, and the lookups of each later scan. */
    public static final int MOST = 5_000;

    /** How many entries a status holds. */
    public static final int LISTED = NodeInspectionStatus.MOST_STALE_FLOWS;

    /** kube-proxy deletes these entries just after it has changed the rules. */
    private static final Duration GRACE = Duration.ofMillis(1500);

    public List<StaleFlow> find(DesiredRoutes routes, MonotonicClock clock) {
        return lasting(candidates(routes), clock).stream()
                .limit(LISTED)
                .map(StaleUdpFlows::describe)
                .toList();
    }

    public static StaleFlow describe(ConntrackEntry entry) {
        return new StaleFlow(
                Frontend.format(entry.original().source()),
                Frontend.format(entry.original().destination()),
                entry.translated() ? Frontend.format(entry.reply().source()) : null);
    }

    /** Reads the whole table, if there is a UDP Service. */
    public List<ConntrackEntry> candidates(DesiredRoutes routes) {
        List<ConntrackEntry> stale = new ArrayList<>();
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
        }
        return stale;
    }

    /** Waits a moment, and returns the entries that are then still stale, as they are then. */
    public List<ConntrackEntry> lasting(List<ConntrackEntry> candidates, MonotonicClock clock) {
        if (candidates.isEmpty()) {
            return candidates;
        }
        clock.sleep(GRACE);
        DesiredRoutes now = api.get();
        Set<InetAddress> local = Interfaces.addresses();
        try (Conntrack conntrack = new Conntrack()) {
            return candidates.stream()
                    .flatMap(entry -> conntrack
                            .find(entry.original())
                            .filter(same -> same.reply().equals(entry.reply()) && isStale(same, now, local))
                            .stream())
                    .toList();
        }
    }

    private boolean isStale(ConntrackEntry entry, DesiredRoutes routes, Set<InetAddress> local) {
        Tuple flow = entry.original();
        if (flow.protocol() != Tuple.UDP || !clients.test(flow.source().getAddress())) {
            return false;
        }
        // An entry that translates nothing is right if it was answered, as by a node-local DNS cache.
        return Frontend.candidates(flow.protocol(), flow.destination(), local::contains)
                .filter(routes::assigned)
                .flatMap(frontend -> Stream.ofNullable(routes.routes().get(frontend)))
                .anyMatch(route -> !route.allowed().isEmpty()
                        && (entry.translated()
                                ? !route.serving().contains(entry.reply().source())
                                : !entry.answered()));
    }
}
