package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CheckPaceTest {
    private static CheckPace afterChecks(int count, Need need, Duration cost) {
        CheckPace pace = CheckPace.start(0);
        for (int i = 0; i < count; i++) {
            long start = pace.lastEnd() + pace.delay(need, pace.lastEnd()).toNanos();
            pace = pace.after(need, start, start + cost.toNanos(), false);
        }
        return pace;
    }

    /** These are the times that docs/watch.md promises. */
    @ParameterizedTest
    @CsvSource({"NOW, PT0S", "REMOVAL, PT5S", "ALARM, PT30S", "UNSETTLED, PT30S", "ROUTINE, PT10M"})
    void slowChecksThatFindNothingNeverWaitLongerThanTheCeiling(Need need, Duration ceiling) {
        CheckPace pace = afterChecks(100, need, Duration.ofSeconds(20));
        assertThat(pace.delay(need, pace.lastEnd())).isEqualTo(ceiling);
    }

    @Test
    void harmlessWritesDoNotDelayTheCheckAfterARemoval() {
        CheckPace pace = afterChecks(100, Need.ALARM, Duration.ofSeconds(1));
        assertThat(pace.delay(Need.ALARM, pace.lastEnd())).isPositive();
        assertThat(pace.delay(Need.REMOVAL, pace.lastEnd())).isZero();
    }

    @Test
    void aCheckThatFindsSomethingEndsTheDelay() {
        CheckPace slow = afterChecks(100, Need.ALARM, Duration.ofSeconds(1));
        CheckPace pace = slow.after(Need.ALARM, slow.lastEnd(), slow.lastEnd() + 1, true);
        assertThat(pace.delay(Need.ALARM, pace.lastEnd())).isZero();
    }
}
