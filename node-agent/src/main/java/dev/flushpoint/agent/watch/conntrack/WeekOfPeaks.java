package dev.flushpoint.agent.watch.conntrack;

import dev.flushpoint.api.node.ConntrackUse.Day;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each day's highest use of the conntrack table. It changes only in steps, since each change is a write to the
 * API.
 */
final class WeekOfPeaks {
    private static final int STEPS_OF_THE_LIMIT = 50;
    private static final long LEAST_GROWTH = 100;

    private final List<Day> days;
    private @Nullable Instant lastAt;
    private long lastEntries;

    WeekOfPeaks(List<Day> earlier) {
        days = new ArrayList<>(earlier);
    }

    /** The next sample follows a gap, as after an experiment, and so shows no growth. */
    void skip() {
        lastAt = null;
    }

    void add(Instant now, Conntrack.Usage usage) {
        long growth = lastAt == null
                ? 0
                : Math.max(0, usage.entries() - lastEntries)
                        * 1_000
                        / Math.max(1_000, lastAt.until(now).toMillis());
        lastAt = now;
        lastEntries = usage.entries();
        Instant today = now.truncatedTo(ChronoUnit.DAYS);
        days.removeIf(day -> Instant.parse(day.peakAt()).isBefore(today.minus(6, ChronoUnit.DAYS)));
        Day seen = new Day(now.truncatedTo(ChronoUnit.SECONDS).toString(), usage.entries(), growth);
        Day kept = days.isEmpty() || Instant.parse(days.getLast().peakAt()).isBefore(today) ? seen : days.removeLast();
        Day peak = seen.peakEntries() > kept.peakEntries() + usage.limit() / STEPS_OF_THE_LIMIT ? seen : kept;
        days.add(new Day(
                peak.peakAt(),
                peak.peakEntries(),
                growth >= Math.max(LEAST_GROWTH, 2 * kept.growthPerSecond()) ? growth : kept.growthPerSecond()));
    }

    List<Day> days() {
        return List.copyOf(days);
    }
}
