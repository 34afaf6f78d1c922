package dev.flushpoint.operator.schedule;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.api.schedule.ScheduleStatus;
import dev.flushpoint.api.schedule.ScheduleStatus.MissedRuns;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Serves each schedule's stored status as gauges, so that a new leader reports what the old one did. */
@Singleton
public final class ScheduleMetrics {
    private record Series(String schedule, String name, Tags tags) {}

    private final MeterRegistry registry;
    private final Map<Series, Gauge> gauges = new HashMap<>();
    private final Map<Series, Long> values = new ConcurrentHashMap<>();

    ScheduleMetrics(MeterRegistry registry) {
        this.registry = registry;
    }

    void update(String schedule, ScheduleStatus status) {
        Map<Series, Long> samples = new HashMap<>();
        for (Condition condition : status.conditions()) {
            long value = switch (condition.status()) {
                case True -> 1;
                case False -> 0;
                case Unknown -> -1;
            };
            samples.put(new Series(schedule, "condition", Tags.of("type", condition.type())), value);
        }
        MissedRuns missed = status.missed();
        samples.put(new Series(schedule, "missed.runs", Tags.empty()), missed == null ? 0 : missed.count());
        putTime(samples, schedule, "last.miss", missed == null ? Instant.EPOCH.toString() : missed.noticedTime());
        // Each series that an alert reads exists from the start, so that the alert also sees it fall back to 0.
        Verdict last =
                status.history().isEmpty() ? null : status.history().getFirst().verdict();
        for (Verdict verdict : Verdict.values()) {
            samples.put(
                    new Series(schedule, "last.verdict", Tags.of("verdict", verdict.name())),
                    verdict == last ? 1L : 0L);
        }
        putTime(samples, schedule, "next.run", status.nextScheduleTime());
        if (!status.history().isEmpty()) {
            putResult(samples, schedule, status.history().getFirst());
        }
        replace(schedule, samples);
    }

    void remove(String schedule) {
        replace(schedule, Map.of());
    }

    private static void putResult(Map<Series, Long> samples, String schedule, HistoryEntry run) {
        putTime(samples, schedule, "last.run", run.time());
        Figure figure = run.figure();
        ProxyInfo proxy = run.proxy();
        if (figure != null) {
            Tags tags = Tags.of("figure", figure.name())
                    .and("mode", proxy == null ? "" : proxy.mode().name())
                    .and("version", proxy == null ? "" : requireNonNullElse(proxy.version(), ""));
            samples.put(new Series(schedule, "last.figure", tags), figure.value());
        }
    }

    private static void putTime(Map<Series, Long> samples, String schedule, String name, @Nullable String time) {
        if (time != null) {
            samples.put(
                    new Series(schedule, name + ".timestamp.seconds", Tags.empty()),
                    Instant.parse(time).getEpochSecond());
        }
    }

    /** A series that stays keeps its gauge, so that no scrape finds it missing. */
    private synchronized void replace(String schedule, Map<Series, Long> samples) {
        values.putAll(samples);
        samples.keySet().forEach(series -> gauges.computeIfAbsent(series, this::register));
        for (Series series : List.copyOf(gauges.keySet())) {
            if (series.schedule().equals(schedule) && !samples.containsKey(series)) {
                registry.remove(requireNonNull(gauges.remove(series)));
                values.remove(series);
            }
        }
    }

    private Gauge register(Series series) {
        return Gauge.builder("flushpoint.schedule." + series.name(), () -> values.get(series))
                .tags(series.tags().and("schedule", series.schedule()))
                .register(registry);
    }
}
