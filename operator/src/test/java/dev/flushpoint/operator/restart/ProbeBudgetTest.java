package dev.flushpoint.operator.restart;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProbeBudgetTest {
    @ParameterizedTest
    @CsvSource({
        "10, 1, 3, 1, 0, 19",
        "10, 5, 3, 1, 0, 15",
        "10, 1, 1, 1, 0, 0",
        "2, 30, 5, 1, 0, 4",
        "6, 7, 4, 1, 0, 6",
        "10, 1, 3, 2, 3, 9",
        "10, 1, 3, 3, 10, 0",
        "10, 1, 3, 20, 11, 19",
        "2147483647, 1, 2147483647, 1, 0, 1000000"
    })
    void theLongestSafeTrial(long period, long timeout, long threshold, int trials, long gap, long seconds) {
        assertThat(new ProbeBudget(period, timeout, threshold).perTrial(trials, gap))
                .isEqualTo(seconds);
    }

    /**
     * Runs kubelet's loop in milliseconds. An attempt takes any time up to its timeout, and fails if it meets a trial.
     */
    @Property(tries = 20_000)
    void kubeletNeverReachesItsThreshold(
            @ForAll @IntRange(min = 1, max = 6) int period,
            @ForAll @IntRange(min = 1, max = 8) int timeout,
            @ForAll @IntRange(min = 1, max = 8) int threshold,
            @ForAll @IntRange(min = 1, max = 3) int trials,
            @ForAll @IntRange(min = 0, max = 18) int gap,
            @ForAll long seed) {
        Random random = new Random(seed);
        long length = new ProbeBudget(period, timeout, threshold).perTrial(trials, gap) * 1_000 - 2;
        long[] starts = new long[trials];
        for (int i = 0; i < trials; i++) {
            starts[i] = (i == 0 ? 20_000 : starts[i - 1] + length + gap * 1_000L + 2) + random.nextInt(period * 1_000);
        }
        int failures = 0;
        for (long now = 0; length > 0 && now < starts[trials - 1] + length; ) {
            long begin = now;
            long end = begin + (random.nextBoolean() ? timeout * 1_000L : random.nextInt(2));
            boolean failed = LongStream.of(starts).anyMatch(start -> begin < start + length && end > start);
            failures = failed ? failures + 1 : 0;
            assertThat(failures).isLessThan(threshold);
            now = Math.max(end, (begin / (period * 1_000L) + 1) * period * 1_000L);
        }
    }
}
