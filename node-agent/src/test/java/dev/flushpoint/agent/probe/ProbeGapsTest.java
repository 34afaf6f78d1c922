package dev.flushpoint.agent.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProbeGapsTest {
    private static final long MILLI = 1_000_000;
    private final ProbeGaps gaps = new ProbeGaps(20 * MILLI, 1_000 * MILLI);

    private void probe(int fromMillis, int toMillis) {
        for (int time = fromMillis; time <= toMillis; time += 20) {
            gaps.probedAt(time * MILLI);
        }
    }

    @Test
    void aPauseInTheBaselineDoesNotCount() {
        probe(0, 100);
        probe(900, 2_000);
        assertThat(gaps.longestMillis()).isZero();
        assertThat(gaps.probedPercent()).isEqualTo(100);
    }

    @Test
    void probesThatEndedEarlyLeaveAGap() {
        probe(1_000, 4_000);
        gaps.probedAt(11_020 * MILLI);
        assertThat(gaps.longestMillis()).isEqualTo(7_000);
        assertThat(gaps.probedPercent()).isEqualTo(31);
    }

    @Test
    void manyShortPausesAddUp() {
        IntStream.rangeClosed(2, 21).forEach(i -> gaps.probedAt(i * 500 * MILLI));
        assertThat(gaps.longestMillis()).isEqualTo(480);
        assertThat(gaps.probedPercent()).isEqualTo(4);
    }
}
