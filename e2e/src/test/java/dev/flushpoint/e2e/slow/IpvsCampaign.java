package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.e2e.lab.Differential;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.IpvsNode;
import dev.flushpoint.e2e.lab.Lab;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The long IPVS runs of 'make test-differential'. */
@TestMethodOrder(MethodOrderer.MethodName.class)
@Tag("ipvs")
class IpvsCampaign {
    private static final String GENTLE = "probes: {interval: 200ms, timeout: 2s}";
    private static final int RUNS = 10;

    @AfterEach
    void deleteExperiments() {
        Lab.deleteExperiments();
    }

    @Test
    void aVersionThatDoesNotResyncFailsEveryTime() {
        IpvsNode.runProxy("1.34.3", "10s");
        for (int run = 0; run < RUNS; run++) {
            FlushResult result = Flush.start(Lab.IPVS, FlushKind.Rules, "recoverWithin: 12s, maxOutage: 14s", GENTLE)
                    .awaitResult(Verdict.Failed);
            assertThat(result.prediction().heals()).isEqualTo(Prediction.Heals.AtNextChange);
        }
    }

    @Test
    void aVersionThatResyncsPassesEveryTime() {
        IpvsNode.runProxy("1.33.4", "30s");
        IpvsNode.awaitSync();
        // Each flush then follows the sync that healed the one before.
        for (int run = 0; run < RUNS; run++) {
            FlushResult result = Flush.start(Lab.IPVS, FlushKind.Rules, "recoverWithin: 50s", GENTLE)
                    .awaitResult(Verdict.Passed);
            assertThat(result.recoveryTrigger()).isEqualTo(RecoveryTrigger.PeriodicSync);
        }
    }

    @Test
    void noFalseAlarmAndNoMissedBreak() {
        IpvsNode.runProxy("1.34.3", "1h");
        // The test runs the agent's classes itself, and the emulated machine is too slow for both.
        String agent = Lab.pid(Lab.IPVS, "/opt/java/bin/java .*MaxRAMPercentage=40");
        Lab.kill(Lab.IPVS, "STOP", agent);
        try {
            Differential.run(Lab.IPVS, 50);
        } finally {
            Lab.kill(Lab.IPVS, "CONT", agent);
        }
    }
}
