package dev.flushpoint.agent.watch.conntrack;

import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.agent.services.StaleUdpFlows;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Looks for stale UDP entries from time to time. One that nobody uses expires and does no harm, so only one that
 * packets keep renewing is a problem.
 */
final class StaleUdpMonitor {
    private static final Duration SHORTEST_REST = Duration.ofSeconds(15);

    /** Reading a large table takes long. With this rest it costs a fifth of a percent of one processor. */
    private static final int REST_FACTOR = 500;

    /** The kernel gives a timeout in whole seconds. */
    private static final Duration EXPIRY_TOLERANCE = Duration.ofSeconds(3);

    private final ServiceCache api;
    private final MonotonicClock clock;
    private long nextAt;
    private long readAllAt;
    private volatile boolean capped;
    private List<ConntrackEntry> known = List.of();
    private volatile Map<Tuple, Seen> seen = Map.of();

    /** @param expiresAt when the entry would expire without a further packet, as first seen */
    record Seen(String text, long expiresAt, boolean renewed) {
        Seen again(long expiresNowAt) {
            return new Seen(text, expiresAt, renewed || expiresNowAt - expiresAt > EXPIRY_TOLERANCE.toNanos());
        }
    }

    StaleUdpMonitor(ServiceCache api, MeterRegistry metrics, MonotonicClock clock) {
        this.api = api;
        this.clock = clock;
        nextAt = clock.now();
        readAllAt = nextAt;
        Gauge.builder("flushpoint.conntrack.stale.udp.entries", () -> seen.size())
                .register(metrics);
    }

    void scanIfDue() {
        long start = clock.now();
        DesiredRoutes routes =
                start - nextAt < 0 || !api.following() ? null : api.table().orElse(null);
        if (routes == null) {
            return;
        }
        StaleUdpFlows flows = new StaleUdpFlows(() -> api.table().orElse(routes), _ -> true);
        nextAt = start + SHORTEST_REST.toNanos();
        // Between two readings of the whole table, only the known entries are looked up.
        if (start - readAllAt >= 0) {
            known = flows.candidates(routes);
            capped = known.size() == StaleUdpFlows.MOST;
            readAllAt = start + (clock.now() - start) * REST_FACTOR;
        }
        known = flows.lasting(known, clock);
        Map<Tuple, Seen> now = new HashMap<>();
        for (ConntrackEntry entry : known) {
            long expiresAt = clock.now() + Duration.ofSeconds(entry.timeout()).toNanos();
            now.put(
                    entry.original(),
                    seen.getOrDefault(entry.original(), new Seen(text(entry, routes), expiresAt, false))
                            .again(expiresAt));
        }
        seen = now;
    }

    private static String text(ConntrackEntry entry, DesiredRoutes routes) {
        NodeInspectionStatus.StaleFlow flow = StaleUdpFlows.describe(entry);
        String service = Frontend.candidates(Tuple.UDP, entry.original().destination(), _ -> true)
                .flatMap(frontend -> Stream.ofNullable(routes.routes().get(frontend)))
                .map(Route::service)
                .findFirst()
                .orElse("a Service");
        return "%s to %s at %s %s"
                .formatted(
                        flow.client(),
                        service,
                        flow.frontend(),
                        flow.backend() == null ? "is not translated" : "leads to " + flow.backend());
    }

    /** Those that are in use come first. */
    List<String> entries() {
        List<String> all = seen.values().stream()
                .sorted(Comparator.comparing(Seen::renewed).reversed().thenComparing(Seen::text))
                .map(Seen::text)
                .toList();
        List<String> listed = new ArrayList<>(Text.first(StaleUdpFlows.LISTED, all));
        if (capped && !all.isEmpty()) {
            listed.add("the search stopped after %d entries".formatted(StaleUdpFlows.MOST));
        }
        return listed;
    }

    /** The message for ConntrackHealthy, if a client keeps sending on a stale entry. */
    Optional<String> problem() {
        return seen.values().stream()
                .filter(Seen::renewed)
                .map(Seen::text)
                .min(Comparator.naturalOrder())
                .map(
                        "A client keeps sending on a stale UDP entry, and reaches no backend: %s. Delete the entry with `conntrack -D -p udp --orig-src CLIENT`. status.conntrack.staleUdpEntries lists any others."
                                ::formatted);
    }
}
