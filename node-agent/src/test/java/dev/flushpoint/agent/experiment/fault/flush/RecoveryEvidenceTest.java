package dev.flushpoint.agent.experiment.fault.flush;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecoveryEvidenceTest {
    @ParameterizedTest
    @CsvSource({
        // restarted, syncs, canaries, prompted, changed, regular
        "false, 2, true,  false, false, false, KubeProxy, Canary",
        "false, 2, true,  true,  true,  false, KubeProxy, Canary",
        "false, 3, true,  true,  true,  false, KubeProxy, ServiceChange",
        "false, 1, false, true,  true,  true,  KubeProxy, ServiceChange",
        "false, 1, false, true,  false, true,  KubeProxy, Unknown",
        "false, 2, false, false, true,  true,  KubeProxy, PeriodicSync",
        "false, 2, false, false, false, false, KubeProxy, Unknown",
        "true,  0, false, false, false, false, KubeProxy, Restart",
        "false, 0, true,  false, true,  true,  Unknown,   Unknown"
    })
    void namesOnlyWhatTheEvidenceShows(
            boolean restarted,
            long syncs,
            boolean canaries,
            boolean prompted,
            boolean changed,
            boolean regular,
            RecoveredBy by,
            RecoveryTrigger trigger) {
        assertThat(new RecoveryEvidence(restarted, syncs, 2, canaries, prompted, changed, regular))
                .extracting(RecoveryEvidence::by, RecoveryEvidence::trigger)
                .containsExactly(by, trigger);
    }
}
