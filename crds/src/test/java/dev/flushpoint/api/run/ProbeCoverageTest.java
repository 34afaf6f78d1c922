package dev.flushpoint.api.run;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProbeCoverageTest {
    @ParameterizedTest
    @CsvSource({"1000, 50, true", "1001, 100, false", "0, 49, false"})
    void completeNeedsNoLongGapAndHalfOfTheTime(long gapMillis, int percent, boolean complete) {
        assertThat(new ProbeCoverage(gapMillis, percent, true, 1, null).complete())
                .isEqualTo(complete);
    }

    @Test
    void aWitnessCanOnlyMakeTheEvidenceWorse() {
        ProbeCoverage good = new ProbeCoverage(0, 100, true, 1, null);
        ProbeCoverage bad = new ProbeCoverage(2_000, 10, false, 1, null);
        assertThat(good.and(bad)).isEqualTo(bad);
        assertThat(bad.and(good)).isEqualTo(bad);
        assertThat(good.and(good)).isEqualTo(good);
    }
}
