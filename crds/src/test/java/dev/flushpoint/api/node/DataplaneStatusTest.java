package dev.flushpoint.api.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataplaneStatusTest {
    private static final Instant THEN = Instant.parse("2026-01-01T00:00:00Z");

    @ParameterizedTest
    @CsvSource({"2026-01-01T00:00:00Z, 14, True", "2026-01-01T00:00:00Z, 15, Unknown", ", 0, Unknown"})
    void isBelievedOnlyWithARecentHeartbeat(String heartbeat, int minutesLater, Condition.Status believed) {
        Condition inSync = new ConditionUpdate(ConditionType.RulesInSync, Condition.Status.True, Reason.InSync, "")
                .after(List.of(), 1, THEN);
        DataplaneStatus status =
                new DataplaneStatus("agent", null, null, List.of(inSync), List.of(), heartbeat, null, null, null, null);
        assertThat(status.asOf(THEN.plus(Duration.ofMinutes(minutesLater))).conditions())
                .extracting(Condition::status)
                .containsExactly(believed);
    }
}
