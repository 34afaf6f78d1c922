package dev.flushpoint.agent.watch.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class WeekOfPeaksTest {
    private static final Instant MONDAY = Instant.parse("2026-01-05T10:00:00Z");

    private final WeekOfPeaks week = new WeekOfPeaks(List.of());

    private void add(Duration later, long entries) {
        week.add(MONDAY.plus(later), new Conntrack.Usage(entries, 100_000));
    }

    @Test
    void aDayKeepsItsPeakAndItsFastestGrowthForAWeek() {
        add(Duration.ZERO, 1_000);
        add(Duration.ofSeconds(3), 31_000);
        add(Duration.ofSeconds(6), 31_500);
        add(Duration.ofDays(6), 500);
        assertThat(week.days())
                .containsExactly(
                        new ConntrackUse.Day("2026-01-05T10:00:03Z", 31_000, 10_000),
                        new ConntrackUse.Day("2026-01-11T10:00:00Z", 500, 0));

        add(Duration.ofDays(7), 500);
        assertThat(week.days()).extracting(ConntrackUse.Day::peakEntries).containsOnly(500L);
    }

    @Test
    void aGapShowsNoGrowth() {
        add(Duration.ZERO, 1_000);
        week.skip();
        add(Duration.ofSeconds(3), 9_000);
        assertThat(week.days().getFirst().growthPerSecond()).isZero();
    }
}
