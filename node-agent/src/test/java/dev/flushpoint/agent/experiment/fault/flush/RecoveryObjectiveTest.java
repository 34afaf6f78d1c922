package dev.flushpoint.agent.experiment.fault.flush;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushRunSpec;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecoveryObjectiveTest {
    private static RecoveryObjective objective(String recoverWithin, String maxOutage, int trials, String period) {
        return RecoveryObjective.of(
                new FlushRunSpec(FlushKind.Rules, recoverWithin, maxOutage, trials, null, null),
                Optional.ofNullable(period).map(Durations::parse),
                Duration.ofMillis(250),
                Duration.ofMinutes(5));
    }

    @ParameterizedTest
    @CsvSource({
        ", , 1, 30s, 31.25s, 62.5s",
        ", , 6, 30s, 31.25s, 50s",
        "10s, , 1, , 10s, 20s",
        "10s, 5m, 1, 30s, 10s, 5m"
    })
    void fillsInTheDefaults(
            String recoverWithin, String maxOutage, int trials, String period, String objective, String repair) {
        assertThat(objective(recoverWithin, maxOutage, trials, period))
                .isEqualTo(new RecoveryObjective(Durations.parse(objective), Durations.parse(repair)));
    }

    @ParameterizedTest
    @CsvSource({
        ", , 1, , SyncPeriodUnknown",
        "10s, 10s, 1, 30s, ObjectiveUnreachable",
        ", , 10, 30s, ObjectiveUnreachable",
        "10s, 151s, 2, 30s, OverLimit"
    })
    void refuses(String recoverWithin, String maxOutage, int trials, String period, Reason reason) {
        assertThatThrownBy(() -> objective(recoverWithin, maxOutage, trials, period))
                .isInstanceOfSatisfying(
                        Refusal.class, refusal -> assertThat(refusal.reason()).isEqualTo(reason));
    }

    @Test
    void theLimitCoversTheRepair() {
        RecoveryObjective objective = new RecoveryObjective(Duration.ofSeconds(30), Duration.ofSeconds(60));
        assertThat(objective.allowingFor(Duration.ofSeconds(10), Duration.ofSeconds(300)))
                .isEqualTo(objective);
        assertThat(objective
                        .allowingFor(Duration.ofSeconds(10), Duration.ofSeconds(60))
                        .maxOutage())
                .hasSeconds(50);
        assertThatThrownBy(() -> objective.allowingFor(Duration.ofSeconds(30), Duration.ofSeconds(60)))
                .hasMessageContaining("A repair takes about 30s");
    }

    @Test
    void aShorterOutageComesWithAnObjectiveBelowIt() {
        RecoveryObjective objective = new RecoveryObjective(Duration.ofSeconds(31), Duration.ofSeconds(62));

        assertThat(objective.shortenTo(Duration.ofSeconds(17))).endsWith("(--max-outage 17s --recover-within 16.5s)");
        assertThat(objective.shortenTo(Duration.ofSeconds(40))).endsWith("(--max-outage 40s)");
    }
}
