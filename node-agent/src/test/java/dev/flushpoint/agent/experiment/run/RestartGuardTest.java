package dev.flushpoint.agent.experiment.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Exposure.Blocks;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.Termination;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestartGuardTest {
    private static final String INJECTED = "inject with a journal";

    @TempDir
    Path folder;

    private ScriptedRun run;

    @BeforeEach
    void script() {
        run = new ScriptedRun(folder);
        run.impact = blocking(ScriptedRun.LENGTH);
    }

    private static Impact blocking(Duration length) {
        return new Impact(Blocks.Connections, length, Duration.ofSeconds(1), Impact::setDuration, null, false);
    }

    private static RestartLimit limit(int request, long seconds, long now) {
        return new RestartLimit(request, seconds, now, seconds, 0, List.of());
    }

    private NodeRunStatus assertRefused(Reason reason, String... words) {
        NodeRunStatus status = run.execute();
        assertThat(status.ending().kind()).isEqualTo(Termination.Kind.Refused);
        assertThat(status.condition(ConditionType.Accepted).orElseThrow().reason())
                .isEqualTo(reason.name());
        assertThat(status.ending().message()).contains(words).contains("spec.acceptRestarts (--accept-restarts)");
        assertThat(run.calls).doesNotContain(INJECTED);
        return status;
    }

    @ParameterizedTest
    @CsvSource({"false, 0, 9s", "true, 0, 9s", "false, 40, 8s", "false, 2000, 5s"})
    void theSuggestedDurationIsAcceptedThoughTheRepairIsEstimatedAnew(boolean dryRun, long repair, String safe) {
        run.dryRun = dryRun;
        run.repairTime = Duration.ofMillis(repair);
        run.operator = request -> limit(request, 10, 10);
        long millis = assertRefused(Reason.WouldRestart, "longest safe duration is " + safe, "--duration " + safe)
                .restarts()
                .safeMillis();

        script();
        run.dryRun = true;
        run.repairTime = Duration.ofMillis(repair * 2);
        run.operator = request -> limit(request, 10, 10);
        run.impact = blocking(Duration.ofMillis(millis));
        assertThat(run.execute().ending().kind()).isEqualTo(Termination.Kind.Planned);
    }

    @Test
    void noDurationIsSuggestedThatTheSpecCouldNotHold() {
        run.operator = request -> limit(request, 1, 1);
        assertThat(assertRefused(Reason.WouldRestart, "No duration is safe")
                        .restarts()
                        .safeMillis())
                .isZero();
    }

    @Test
    void trialsThatAddUpAreToBeSpreadOut() {
        run.operator = request -> new RestartLimit(request, 0, 0, 19, 11, List.of());
        assertRefused(Reason.WouldRestart, "No duration is safe", "(--baseline 11s), or");
    }

    @Test
    void aPodThatArrivesAfterThePreflightCounts() {
        run.operator = request -> request == 1 ? limit(1, 60, 60) : limit(request, 5, 5);
        assertRefused(Reason.WouldRestart, "is 4s");
    }

    @Test
    void aProbeThatKeepsFailingLeavesNoSafeDuration() {
        run.operator = request -> limit(request, 60, 0);
        assertRefused(Reason.WouldRestart, "failing already");
    }

    @Test
    void aProbeThatFailedInTheRunBeforeGetsTimeToPass() {
        run.operator = request -> limit(request, 60, request < 4 ? 0 : 60);
        assertThat(run.execute().ending().kind()).isEqualTo(Termination.Kind.Measured);
    }

    @Test
    void anOldAnswerAllowsNothing() {
        run.operator = _ -> limit(0, 60, 60);
        assertRefused(Reason.NotChecked, "did not say");
    }

    @Test
    void aFaultThatBlocksUnexpectedlyEndsBeforeTheLimit() {
        run.impact = blocking(Duration.ZERO);
        run.operator = request -> limit(request, 3, 3);

        assertThat(run.execute().ending())
                .extracting(Termination::kind, Termination::reason)
                .containsExactly(Termination.Kind.Aborted, "WouldRestart");
        assertThat(run.faultLasted).isBetween(Duration.ofSeconds(2), Duration.ofMillis(2_600));
    }

    @Test
    void acceptingRestartsLiftsTheLimit() {
        run.acceptRestarts = true;
        run.operator = request -> limit(request, 0, 0);

        assertThat(run.execute().restarts().blockedMillis()).isEqualTo(ScriptedRun.LENGTH.toMillis());
    }

    @Test
    void anAgentThatWouldRestartRefusesTheFlush() {
        deleteTablesUnderFelix(true);
        assertRefused(Reason.WouldRestart, "Felix on a restart", "No duration is safe", "--flush Rules");
    }

    @ParameterizedTest
    @CsvSource({"true, true", "false, false"})
    void anAgentThatExitsSoonAfterTheFaultIsReported(boolean watchesTables, boolean reported) {
        run.acceptRestarts = watchesTables;
        deleteTablesUnderFelix(watchesTables);

        NodeRunStatus status = run.execute();
        assertThat(run.calls).contains(INJECTED);
        assertThat(status.restarts().restartedAgents()).isEqualTo(reported ? List.of("Felix") : List.of());
    }

    private void deleteTablesUnderFelix(boolean watchesTables) {
        long[] exitsAt = {Long.MAX_VALUE};
        run.at(
                "measured",
                () -> exitsAt[0] =
                        watchesTables ? run.clock.now() + Duration.ofSeconds(2).toNanos() : Long.MAX_VALUE);
        run.impact =
                new Impact(Blocks.Services, ScriptedRun.LENGTH, Duration.ofSeconds(1), Impact::setDuration, null, true);
        run.agents = List.of(new CniAgent.Running("Felix", watchesTables, () -> run.clock.now() < exitsAt[0]));
        run.operator = request -> limit(request, 60, 60);
    }
}
