package dev.flushpoint.operator.experiment;

import static dev.flushpoint.operator.experiment.ExperimentState.Aborting;
import static dev.flushpoint.operator.experiment.ExperimentState.Done;
import static dev.flushpoint.operator.experiment.ExperimentState.Finalizing;
import static dev.flushpoint.operator.experiment.ExperimentState.InjectionAttempted;
import static dev.flushpoint.operator.experiment.ExperimentState.Queued;
import static dev.flushpoint.operator.experiment.ExperimentState.Running;
import static dev.flushpoint.operator.experiment.ExperimentState.Selecting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.kube.Owners;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each test is named after a transition, and asserts the states before and after it. */
class ExperimentPlannerTest extends PlannerFixture {
    private static final ConditionUpdate ERROR =
            new ConditionUpdate(ConditionType.Reconciled, Status.False, Reason.OperatorFailed, "It failed.");
    private static final ClusterFaultState INJECTED =
            new ClusterFaultState(Status.True, Reason.FaultInjected.name(), "Evicted.");

    @Test
    void selectingToQueuedStoresTheSelectionAndCreatesNoRun() {
        assertThat(step(Selecting, Selecting).actions()).containsExactly(new Plan.SelectNodes());
        Plan<FlushResult> plan = select("a", "b");
        assertThat(plan.status().selected()).containsExactly("a", "b");
        assertThat(plan.actions()).isEmpty();
        assertThat(plan.replans()).isFalse();
    }

    @Test
    void selectingToDoneWhenTheSelectionIsRefused() {
        observed.selection =
                new NodeSelection.Refused(Termination.of(Termination.Kind.Refused, Reason.NodeNotFound, "No."));
        step(Selecting, Done);
        assertThat(verdict()).isEqualTo(Verdict.Refused);
    }

    @Test
    void selectingToDoneWhenOverTheLimit() {
        settings.put("max-fault-duration", "1s");
        step(Selecting, Done);
        assertThat(reason(ConditionType.Accepted)).isEqualTo("OverLimit");
    }

    @Test
    void selectingToDoneWhenOnlyDiagnosisIsAllowed() {
        settings.put("diagnose-only", "true");
        step(Selecting, Done);
        assertThat(reason(ConditionType.Accepted)).isEqualTo("DiagnoseOnly");
    }

    @Test
    void selectingToDoneOnAbort() {
        abort();
        step(Selecting, Done);
        assertThat(verdict()).isEqualTo(Verdict.Aborted);
    }

    @Test
    void queuedStaysQueuedWithoutASlot() {
        select("a", "b");
        see(Runs.faulted("a"));
        assertThat(step(Queued, Queued).actions())
                .singleElement()
                .isInstanceOfSatisfying(
                        Plan.CreateRuns.class,
                        create -> assertThat(create.entry().nodes()).containsExactly("b"));
        observed.queueReason = "No slot.";
        Plan<FlushResult> plan = step(Queued, Queued);
        assertThat(plan.status().ordered()).containsExactly("a");
        assertThat(plan.actions()).isEmpty();
        assertThat(plan.requeue()).contains(ExperimentPlanner.POLL);
    }

    @Test
    void queuedToRunningLeavesTheQueue() {
        select("a");
        see(Runs.pending("a"));
        observed.queueReason = "No slot.";
        assertThat(step(Queued, Running).actions()).containsExactly(new Plan.LeaveQueue());
    }

    @ParameterizedTest
    @CsvSource({"Error, AgentLost", "Aborted, GuardDown"})
    void queuedToFinalizingStartsNoRunAfter(Termination.Kind ending, Reason reason) {
        select("a", "b");
        experiment.addFinalizer(Names.FINALIZER);
        see(ended(Termination.of(ending, reason, "Ended.")));
        assertThat(step(Queued, Queued).actions()).containsExactly(new Plan.FindRuns(List.of("b")));
        observed.searched = true;
        assertThat(step(Queued, Finalizing).status().ordered()).containsExactly("a");
    }

    @Test
    void queuedToAbortingToDoneWithNoRun() {
        select("a");
        abort();
        assertThat(step(Aborting, Aborting).actions()).containsExactly(new Plan.FindRuns(List.of("a")));
        observed.searched = true;
        step(Aborting, Done);
        assertThat(verdict()).isEqualTo(Verdict.Aborted);
    }

    @Test
    void abortingStopsARunThatWasNeverRecorded() {
        select("a");
        abort();
        NodeRun run = Runs.faulted("a");
        see(run);
        observed.searched = true;
        assertThat(step(Aborting, Aborting).actions())
                .contains(new Plan.AbortRuns(List.of(run), Reason.AbortRequested));
    }

    @Test
    void abortingSearchesWithTheAbortsAndBeforeTheVerdictButNotAtEachPoll() {
        select("a", "b");
        abort();
        NodeRun run = Runs.faulted("a");
        see(run);
        var search = new Plan.FindRuns(List.of("b"));
        assertThat(step(Aborting, Aborting).actions()).endsWith(search);

        run.getMetadata().getAnnotations().put(Names.ABORT, Reason.AbortRequested.name());
        see(run);
        assertThat(step(Aborting, Aborting).actions()).doesNotContain(search);

        see(ended(Termination.aborted(Reason.AbortRequested)));
        assertThat(step(Aborting, Aborting).actions()).containsExactly(search);
    }

    @Test
    void runningStaysRunningWhileARunIsActive() {
        start(Runs.pending("a"));
        see(steady());
        assertThat(step(Running, Running).actions()).containsExactly(new Plan.LeaveQueue());
    }

    @Test
    void runningToFinalizingWithTheRunsVerdict() {
        finish(passed());
        assertThat(verdict()).isEqualTo(Verdict.Passed);
    }

    @Test
    void runningToFinalizingNeverRecreatesALostRun() {
        start(Runs.faulted("a"));
        see();
        assertThat(step(Running, Finalizing).actions()).containsExactly(new Plan.LeaveQueue());
        assertThat(verdict()).isEqualTo(Verdict.Error);
        assertThat(reason(ConditionType.Restored)).isEqualTo("ResultLost");
    }

    @Test
    void runningToAbortingIsNotBlockedByABrokenKind() {
        NodeRun run = Runs.faulted("a");
        start(run);
        experiment.getMetadata().setDeletionTimestamp(now.toString());
        kind.broken = true;
        assertThat(step(Aborting, Aborting).actions()).startsWith(new Plan.AbortRuns(List.of(run), Reason.Deleted));
    }

    @Test
    void abortingToFinalizingOnceTheRunsHaveEnded() {
        start(Runs.pending("a"));
        abort();
        see(ended(Termination.aborted(Reason.AbortRequested)));
        observed.searched = true;
        step(Aborting, Finalizing);
        assertThat(verdict()).isEqualTo(Verdict.Aborted);
    }

    @Test
    void runningToInjectionAttemptedStoresTheAttemptFirst() {
        Plan<FlushResult> plan = attemptInjection();
        assertThat(plan.actions()).containsExactly(new Plan.InjectFault());
        assertThat(plan.statusLast()).isFalse();
        assertThat(plan.replans()).isTrue();
    }

    @Test
    void abortingNeverInjects() {
        kind.cluster = true;
        start(Runs.pending("a"));
        abort();
        see(steady());
        observed.searched = true;
        assertThat(step(Aborting, Aborting).actions()).doesNotContain(new Plan.InjectFault());
    }

    @Test
    void injectionAttemptedIsNotRepeatedByANewLeader() {
        attemptInjection();
        see(steady());
        assertThat(step(InjectionAttempted, InjectionAttempted).actions()).doesNotContain(new Plan.InjectFault());
    }

    @Test
    void injectionAttemptedToRunningInjectsOnce() {
        attemptInjection();
        observed.injection = INJECTED;
        step(InjectionAttempted, Running);
        see(steady());
        assertThat(step(Running, Running).actions()).containsExactly(new Plan.LeaveQueue());
        assertThat(reason(ConditionType.Injected)).isEqualTo("FaultInjected");
    }

    @Test
    void injectionAttemptedToRunningStopsTheObserversIfItThrew() {
        attemptInjection();
        observed.injection = ClusterFaultState.after(() -> {
            throw new IllegalStateException("503");
        });
        assertThat(step(InjectionAttempted, Running).actions()).hasAtLeastOneElementOfType(Plan.AbortRuns.class);
        see(ended(Termination.aborted(Reason.AbortRequested)));
        step(Running, Finalizing);
        assertThat(verdict()).isEqualTo(Verdict.Error);
    }

    @Test
    void injectionAttemptedToAborting() {
        attemptInjection();
        abort();
        assertThat(step(Aborting, Aborting).actions()).hasAtLeastOneElementOfType(Plan.AbortRuns.class);
    }

    @Test
    void injectionAttemptedToFinalizingCannotPass() {
        attemptInjection();
        see(passed());
        step(InjectionAttempted, Finalizing);
        assertThat(verdict()).isEqualTo(Verdict.Inconclusive);
    }

    @Test
    void finalizingToDoneRemovesTheFinalizers() {
        NodeRun run = passed();
        run.addFinalizer(Names.FINALIZER);
        finish(run);
        assertThat(step(Finalizing, Done).actions())
                .containsExactly(new Plan.RemoveRunFinalizer(run), new Plan.RemoveFinalizer());
    }

    @Test
    void finalizingStaysUntilTheNodeIsRestored() {
        NodeRun run = Runs.restored(passed(), Status.False, Reason.RestoreFailed);
        run.addFinalizer(Names.FINALIZER);
        run.getMetadata().getLabels().put(Names.OPEN, "true");
        finish(run);
        now = now.plus(Duration.ofDays(1));
        assertThat(step(Finalizing, Finalizing).actions()).containsExactly(new Plan.RemoveFinalizer());
        see(passed());
        step(Finalizing, Done);
        assertThat(verdict()).isEqualTo(Verdict.Passed);
    }

    @Test
    void doneIsDeletedAfterItsTimeToLive() {
        finish(passed());
        step(Finalizing, Done);
        assertThat(step(Done, Done).requeue()).contains(Duration.ofHours(1));
        now = now.plus(Duration.ofHours(1));
        assertThat(step(Done, Done).actions()).containsExactly(new Plan.Delete());
    }

    @Test
    void doneClearsAnErrorOnlyAfterItsActions() {
        finish(passed());
        store(planner().planFailure(ERROR, List.of()));
        Plan<FlushResult> plan = step(Finalizing, Done);
        assertThat(plan.statusLast()).isTrue();
        assertThat(plan.status().condition(ConditionType.Reconciled)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"false, 30", "true, 2"})
    void failureToDoneAfterTheTimeout(boolean aborted, int seconds) {
        if (aborted) {
            abort();
        }
        kind.broken = true;
        store(planner().planFailure(ERROR, List.of()));
        assertThat(experiment.getStatus().summary()).contains("It failed.");
        now = now.plusSeconds(seconds);
        store(planner().planFailure(ERROR, List.of()));
        assertThat(verdict()).isNull();
        now = now.plusSeconds(1);
        store(planner().planFailure(ERROR, List.of()));
        assertThat(state()).isEqualTo(Done);
        assertThat(verdict()).isEqualTo(Verdict.Error);
    }

    @Test
    void failureKeepsTheFinalizerWhileARunIsActive() {
        start(Runs.faulted("a"));
        experiment.getMetadata().setDeletionTimestamp(now.toString());
        store(planner().planFailure(ERROR, List.of(Runs.faulted("a"))));
        now = now.plusSeconds(600);
        assertThat(store(planner().planFailure(ERROR, List.of(Runs.faulted("a"))))
                        .actions())
                .isEmpty();
        assertThat(verdict()).isNull();
        assertThat(planner().planFailure(ERROR, List.of(passed())).actions())
                .containsExactly(new Plan.RemoveFinalizer());
    }

    @Test
    void queuedToDoneWhenNoNodeStartedByTheDeadline() {
        experiment.getMetadata().getAnnotations().put(Names.START_BY, now.toString());
        select("a");
        assertThat(step(Queued, Queued).actions()).singleElement().isInstanceOf(Plan.CreateRuns.class);

        now = now.plusSeconds(1);
        assertThat(step(Queued, Queued).actions()).containsExactly(new Plan.FindRuns(List.of("a")));
        observed.searched = true;
        step(Queued, Done);

        assertThat(verdict()).isEqualTo(Verdict.Refused);
        assertThat(reason(ConditionType.Accepted)).isEqualTo("DeadlinePassed");
    }

    @Test
    void queuedStaysForALaterNodeOnlyAsLongAsTheFirstCouldWait() {
        experiment.getMetadata().setCreationTimestamp(now.minusSeconds(1_200).toString());
        experiment
                .getMetadata()
                .getAnnotations()
                .put(Names.START_BY, now.minusSeconds(600).toString());
        select("a", "b");
        see(passed());
        now = now.plusSeconds(600);
        assertThat(step(Queued, Queued).actions()).singleElement().isInstanceOf(Plan.CreateRuns.class);

        now = now.plusSeconds(1);

        assertThat(step(Queued, Queued).actions()).containsExactly(new Plan.FindRuns(List.of("b")));
    }

    @Test
    void doneOutlivesItsTtlUntilItsScheduleHasTheResult() {
        experiment.getMetadata().getAnnotations().put(Names.UNRECORDED, "true");
        experiment.getMetadata().setOwnerReferences(List.of(Owners.of(experiment)));
        finish(passed());
        now = now.plus(Duration.ofHours(2));
        assertThat(step(Finalizing, Done).actions()).doesNotContain(new Plan.Delete());

        experiment.getMetadata().getAnnotations().clear();

        assertThat(step(Done, Done).actions()).contains(new Plan.Delete());
    }
}
