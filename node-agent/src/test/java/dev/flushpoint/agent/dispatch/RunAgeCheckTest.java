package dev.flushpoint.agent.dispatch;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import org.junit.jupiter.api.Test;

class RunAgeCheckTest {
    private static NodeRun claimedAt(String time) {
        NodeRun run = new NodeRun();
        run.setMetadata(new ObjectMetaBuilder()
                .withCreationTimestamp("2026-01-01T00:00:00Z")
                .addNewManagedField()
                .withTime(time)
                .endManagedField()
                .addNewManagedField()
                .withTime("2026-01-01T00:00:00Z")
                .endManagedField()
                .build());
        return run;
    }

    @Test
    void anOrderIsStartedForAMinuteByTheApiServersClock() {
        Preflight.requireRecent(claimedAt("2026-01-01T00:01:00Z"));

        assertThatThrownBy(() -> Preflight.requireRecent(claimedAt("2026-01-01T00:01:01Z")))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("1m1s old");
    }
}
