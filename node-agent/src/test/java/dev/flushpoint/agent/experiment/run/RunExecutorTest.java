package dev.flushpoint.agent.experiment.run;

import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Baseline;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Done;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Inject;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Observe;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Preflight;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Report;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Restore;
import static dev.flushpoint.agent.experiment.run.RunExecutor.State.Verify;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every transition of the lifecycle, and a failure at each step. */
class RunExecutorTest {
    @TempDir
    Path folder;

    private ScriptedRun run;

    @BeforeEach
    void script() {
        run = new ScriptedRun(folder);
    }

    @Test
    void aTrialGoesThroughEveryState() {
        assertThat(run.states()).containsExactly(Preflight, Baseline, Inject, Observe, Restore, Report, Verify, Done);
    }

    @Test
    void theJournalIsWrittenAfterTheLastCheckAndBeforeTheFault() {
        NodeRunStatus status = run.execute();
        assertThat(run.calls)
                .containsSubsequence(
                        "preflight",
                        "guards",
                        "safe",
                        "inject with a journal",
                        "restore",
                        "measured",
                        "verify",
                        "close probes",
                        "close");
        assertThat(status.ending().kind()).isEqualTo(Termination.Kind.Measured);
        assertThat(status.settled()).isTrue();
        assertThat(status.coverage()).hasSize(1);
        assertThat(folder.resolve("journal.json")).doesNotExist();
        assertThat(run.coordinator.experiment()).isEmpty();
    }

    @Test
    void verifyLeadsToTheNextTrialsBaseline() {
        run.trials = 2;
        assertThat(run.states())
                .containsSubsequence(Verify, Baseline, Inject, Verify, Done)
                .hasSize(14);
    }

    @Test
    void aDryRunEndsAfterThePreflight() {
        run.dryRun = true;
        assertThat(run.execute().ending().kind()).isEqualTo(Termination.Kind.Planned);
        assertThat(run.calls).containsExactly("preflight", "close");
    }

    @Test
    void aTaskCanCallOffATrialInItsBaseline() {
        run.callsOff = true;
        assertThat(run.states()).containsExactly(Preflight, Baseline, Done);
    }

    @Test
    void anObserverHasNoJournalAndNothingToRestore() {
        run.observes = true;
        NodeRunStatus status = run.execute();
        assertThat(run.calls).contains("measured").doesNotContain("safe", "restore", "verify");
        assertThat(status.condition(ConditionType.Restored).orElseThrow().reason())
                .isEqualTo("NothingTouched");
    }

    @Test
    void theFaultEndsAtItsDeadline() {
        run.execute();
        assertThat(run.faultLasted).isEqualTo(ScriptedRun.LENGTH);
        assertThat(run.calls).contains("recovered DEADLINE");
    }

    @Test
    void aSlowInjectionComesOutOfTheFaultsTime() {
        run.at("inject with a journal", () -> run.clock.sleep(Duration.ofSeconds(4)));
        run.execute();
        assertThat(run.faultLasted).isEqualTo(ScriptedRun.LENGTH.plusSeconds(1));
    }

    @Test
    void aFaultThatHasHealedEndsEarly() {
        run.healed = true;
        run.execute();
        assertThat(run.faultLasted).isZero();
        assertThat(run.calls).contains("recovered BY_ITSELF");
    }

    @Test
    void anAbortEndsTheFaultAndTheLaterTrials() {
        run.trials = 3;
        run.at("poll", () -> run.abort.request(Termination.aborted(Reason.AbortRequested)));
        assertThat(run.execute().ending().kind()).isEqualTo(Termination.Kind.Aborted);
        assertThat(run.faultLasted).isZero();
        assertThat(run.calls).containsOnlyOnce("restore", "recovered ABORT");
    }

    @Test
    void aGuardServiceEndsTheFault() {
        run.guardDown = true;
        assertThat(run.execute().ending().reason()).isEqualTo("GuardDown");
        assertThat(run.faultLasted).isZero();
    }

    @Test
    void aRefusalThatComesDuringTheFaultIsAnError() {
        run.at(
                "poll",
                () -> run.abort.request(Termination.of(Termination.Kind.Refused, Reason.ScratchServiceDenied, "")));
        assertThat(run.execute().ending().kind()).isEqualTo(Termination.Kind.Error);
    }

    @ParameterizedTest
    @CsvSource({"poll, false", "steady, false", "poll, true"})
    void aRealLossOfRulesSpoilsTheRun(String step, boolean observes) {
        run.observes = observes;
        run.at(
                step,
                () -> run.coordinator.experiment().orElseThrow().onRealLoss().accept("a hook"));
        assertThat(run.execute().ending().reason()).isEqualTo("Disturbed");
    }

    @ParameterizedTest
    @ValueSource(strings = {"preflight", "healthy", "guards", "ready", "safe", "prepare"})
    void aRefusalBeforeTheFaultTouchesNothing(String step) {
        run.at(step, () -> {
            throw new Refusal(Reason.BaselineUnhealthy, "No.");
        });
        NodeRunStatus status = run.execute();
        assertThat(status.ending().kind()).isEqualTo(Termination.Kind.Refused);
        assertThat(status.condition(ConditionType.Injected).orElseThrow().status())
                .isEqualTo(Condition.Status.False);
        assertThat(run.calls).doesNotContain("inject with a journal", "restore");
    }

    @ParameterizedTest
    @CsvSource({"2, Measured", "3, Refused"})
    void aBaselineIsTriedThreeTimesWithNewProbes(int unhealthyTries, Termination.Kind ending) {
        AtomicInteger tries = new AtomicInteger();
        run.at("close probes", tries::incrementAndGet);
        run.at("healthy", () -> {
            if (tries.get() < unhealthyTries) {
                throw new Refusal(Reason.BaselineUnhealthy, "No.");
            }
        });

        assertThat(run.execute().ending().kind()).isEqualTo(ending);
        assertThat(tries).hasValue(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"preflight", "safe", "prepare"})
    void anAbortBeforeTheFaultTouchesNothing(String step) {
        run.at(step, () -> run.abort.request(Termination.aborted(Reason.Deleted)));
        assertThat(run.execute().ending().reason()).isEqualTo("Deleted");
        assertThat(run.calls).doesNotContain("inject with a journal").endsWith("close probes", "close");
    }

    @Test
    void nothingIsInjectedWithoutAJournal() {
        run = new ScriptedRun(folder.resolve("absent"));
        assertThat(run.execute().ending().reason()).isEqualTo("JournalUnwritable");
        assertThat(run.calls).noneMatch(call -> call.startsWith("inject"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"inject with a journal", "poll", "over"})
    void aFailureDuringTheFaultRestoresAndVerifies(String step) {
        run.trials = 2;
        run.at(step, () -> {
            throw new OutOfMemoryError("no more threads");
        });
        assertThat(run.states()).endsWith(Restore, Verify, Done).containsOnlyOnce(Inject);
        assertThat(run.calls).containsSubsequence(step, "restore", "verify");
    }

    @ParameterizedTest
    @ValueSource(strings = {"poll", "recovered DEADLINE", "steady", "measured"})
    void aFailureAfterTheInjectionIsAnErrorOnACleanNode(String step) {
        run.at(step, () -> {
            throw new IllegalStateException("broken");
        });
        NodeRunStatus status = run.execute();
        assertThat(status.ending())
                .isEqualTo(Termination.of(Termination.Kind.Error, Reason.AgentFailed, "The agent failed: broken."));
        assertThat(status.settled()).isTrue();
        assertThat(run.calls).containsOnlyOnce("restore", "verify");
    }

    @Test
    void trafficThatStaysDownIsProbedAgainAfterTheVerification() {
        run.steady = false;
        assertThat(run.execute().coverage().getFirst().trafficReturned()).isFalse();
        assertThat(run.calls).containsSubsequence("steady", "verify", "steady").containsOnlyOnce("verify");
    }

    @Test
    void aWitnessThatIsNotReadyRefusesTheRun() {
        run.witness = NodeRunStatus.UNCLAIMED;
        assertThat(run.execute().ending().reason()).isEqualTo("WitnessUnavailable");
        assertThat(run.calls).doesNotContain("inject with a journal");
    }

    @Test
    void aWitnessThatDoesNotReportIsAnError() {
        run.witness = NodeRunStatus.UNCLAIMED.with(new TimelineEvent(TimelineEvent.Kind.Baseline, "", ""));
        NodeRunStatus status = run.execute();
        assertThat(status.ending().kind()).isEqualTo(Termination.Kind.Error);
        assertThat(status.settled()).isTrue();
    }
}
