package dev.flushpoint.agent.watch.conntrack;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.EvictingQueue;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Census;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Samples the conntrack table's counters. Takes a census only when usage turns high, or on request. */
public final class ConntrackMonitor {
    public static final Duration INTERVAL = Duration.ofSeconds(3);

    private static final int HIGH = 80;
    private static final int NOTABLE = 5;
    private static final Duration CENSUS_INTERVAL = Duration.ofMinutes(1);

    private final ServiceCache api;
    private final RepairCoordinator coordinator;
    private final MonotonicClock clock;
    private final StaleUdpMonitor staleUdp;
    private final WeekOfPeaks week;
    private final Counter drops;
    private final Counter evictions;
    private final Queue<Conntrack.Losses> lastMinute =
            EvictingQueue.create((int) Duration.ofMinutes(1).dividedBy(INTERVAL) + 1);

    private Conntrack.@Nullable Losses latest;
    private @Nullable ConntrackUse shown;
    private @Nullable Census census;
    private long censusAt;
    private boolean high;
    private boolean counted;

    /** The table's usage, and the ConntrackHealthy condition. */
    public record State(@Nullable ConntrackUse use, ConditionUpdate condition) {}

    public ConntrackMonitor(
            ServiceCache api,
            RepairCoordinator coordinator,
            MeterRegistry metrics,
            @Nullable ConntrackUse earlier,
            MonotonicClock clock) {
        this.clock = clock;
        censusAt = clock.now() - CENSUS_INTERVAL.toNanos();
        this.api = api;
        this.coordinator = coordinator;
        census = earlier == null ? null : earlier.census();
        week = new WeekOfPeaks(earlier == null ? List.of() : earlier.week());
        staleUdp = new StaleUdpMonitor(api, metrics, clock);
        drops = metrics.counter("flushpoint.conntrack.drops");
        evictions = metrics.counter("flushpoint.conntrack.evictions");
        Gauge.builder("flushpoint.conntrack.entries", () -> Conntrack.usage().entries())
                .register(metrics);
        Gauge.builder("flushpoint.conntrack.limit", () -> Conntrack.usage().limit())
                .register(metrics);
    }

    /** @param request the census annotation's value */
    public State sample(@Nullable String request) {
        boolean undisturbed = coordinator.experiment().isEmpty();
        Conntrack.Usage usage = Conntrack.usage();
        Conntrack.Losses now = Conntrack.losses();
        drops.increment((double) now.dropsSince(requireNonNullElse(latest, now)));
        evictions.increment((double) now.evictionsSince(requireNonNullElse(latest, now)));
        latest = now;
        lastMinute.add(now);
        int percent = usage.percent();
        high = percent >= (high ? HIGH - NOTABLE : HIGH);
        takeCensus(request);
        if (undisturbed && coordinator.experiment().isEmpty()) {
            week.add(Instant.now(), usage);
            staleUdp.scanIfDue();
        } else {
            week.skip();
        }
        long dropped = now.dropsSince(lastMinute.element());
        long evicted = now.evictionsSince(lastMinute.element());
        ConntrackUse use = new ConntrackUse(
                usage.entries(), usage.limit(), percent, dropped, evicted, census, staleUdp.entries(), week.days());
        shown = shown == null || notable(shown, use) ? use : shown;
        return new State(shown, health(use));
    }

    public static State unreadable(RuntimeException cause) {
        return new State(
                null,
                condition(
                        Status.Unknown,
                        Reason.NotChecked,
                        "The conntrack table cannot be read: " + cause.getMessage()));
    }

    private static boolean notable(ConntrackUse old, ConntrackUse now) {
        // A rate counts as changed when it has doubled or halved.
        return Math.abs(old.usePercent() - now.usePercent()) >= NOTABLE
                || old.limit() != now.limit()
                || !old.week().equals(now.week())
                || !old.staleUdpEntries().equals(now.staleUdpEntries())
                || !Objects.equals(old.census(), now.census())
                || Long.highestOneBit(old.dropsPerMinute()) != Long.highestOneBit(now.dropsPerMinute())
                || Long.highestOneBit(old.evictionsPerMinute()) != Long.highestOneBit(now.evictionsPerMinute());
    }

    /** During an experiment a census is taken only on request, because listing the table would disturb the probes. */
    private void takeCensus(@Nullable String request) {
        counted &= high;
        boolean asked = request != null && (census == null || !request.equals(census.request()));
        if (asked
                || (high
                        && !counted
                        && coordinator.experiment().isEmpty()
                        && clock.elapsed(CENSUS_INTERVAL, censusAt))) {
            counted = high;
            censusAt = clock.now();
            census = CensusCollector.take(api.table().map(DesiredRoutes::routes).orElse(Map.of()), request);
        }
    }

    private ConditionUpdate health(ConntrackUse use) {
        String advice = " See status.conntrack.census, or raise nf_conntrack_max.";
        if (use.dropsPerMinute() > 0) {
            String fact = "The kernel has dropped packets in the last minute, because the conntrack table was full.";
            return condition(Status.False, Reason.Dropping, fact + advice);
        }
        if (high) {
            String fact = "The conntrack table has passed %d%% of its limit.".formatted(HIGH);
            return condition(Status.False, Reason.NearlyFull, fact + advice);
        }
        return staleUdp.problem()
                .map(message -> condition(Status.False, Reason.StaleUdpEntries, message))
                .orElse(condition(Status.True, Reason.Healthy, "The conntrack table has room."));
    }

    private static ConditionUpdate condition(Status status, Reason reason, String message) {
        return new ConditionUpdate(ConditionType.ConntrackHealthy, status, reason, message);
    }
}
