package dev.flushpoint.agent.experiment.fault.pressure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import java.time.Duration;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PressureTaskTest {
    private static final Conntrack.Usage USAGE = new Conntrack.Usage(30_000, 262_144);

    @Test
    void aLevelBelowTodaysUseNamesTheLowestThatWorks() {
        assertThatThrownBy(() -> PressureTask.checkTarget(USAGE, 26_214, Long.MAX_VALUE))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("fillPercent to 12 or more");
    }

    @Test
    void aFillMayTakeHalfOfTheAvailableMemory() {
        PressureTask.checkTarget(USAGE, 130_000, 80_000_000);

        assertThatThrownBy(() -> PressureTask.checkTarget(USAGE, 130_001, 80_000_000))
                .isInstanceOfSatisfying(
                        Refusal.class, refusal -> assertThat(refusal.reason()).isEqualTo(Reason.NotEnoughMemory));
    }

    @Test
    void theNoteGivesHeadroomLimitAndCost() {
        assertThat(PressureTask.sizingNote(USAGE, OptionalLong.of(131_072)))
                .contains("room for 232144 more", "a limit of 131072", "100 MiB", "200 MiB");
    }

    @ParameterizedTest
    @CsvSource({"0, 10, 100", "5, 10, 600", "10, 10, 1100", "11, 10, 1100", "0, 0, 1100"})
    void aRampClimbsEvenlyFromTodaysUse(long elapsed, long ramp, long level) {
        assertThat(FillLoop.wanted(100, 1_100, Duration.ofSeconds(elapsed), Duration.ofSeconds(ramp)))
                .isEqualTo(level);
    }

    @ParameterizedTest
    @CsvSource({"100, 95000, true", "100, 95001, false", "30000, 70000, true", "30000, 80000, false"})
    void aLevelLeavesRoomIfTheRealEntriesCouldDouble(long entries, long target, boolean room) {
        assertThat(PressureTask.leavesRoom(new Conntrack.Usage(entries, 100_000), target))
                .isEqualTo(room);
    }
}
