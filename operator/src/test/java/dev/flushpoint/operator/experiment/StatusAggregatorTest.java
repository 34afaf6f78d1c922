package dev.flushpoint.operator.experiment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.NodeVerdict;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.experiment.StatusAggregator.Progress;
import dev.flushpoint.operator.kind.flush.RuleFlushKind;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StatusAggregatorTest {
    private final RuleFlushExperiment experiment = new RuleFlushExperiment();

    private static NodeRun passed(String node) {
        return Runs.measured(
                node,
                Prediction.Heals.WithinSyncPeriod,
                Runs.trial(9_000, RecoveredBy.KubeProxy, RecoveryTrigger.Canary));
    }

    private static NodeRun failed(String node, long outage) {
        return Runs.measured(
                node, Prediction.Heals.AtFullSync, Runs.trial(outage, RecoveredBy.Agent, RecoveryTrigger.Deadline));
    }

    private ExperimentStatus<FlushResult> compose(String queued, Instant now, NodeRun... runs) {
        experiment.getMetadata().setGeneration(1L);
        List<String> nodes = Stream.of(runs).map(run -> run.getSpec().node()).toList();
        return StatusAggregator.compose(
                experiment,
                new RuleFlushKind(),
                new Progress(nodes, nodes, List.of(runs), Optional.ofNullable(queued)),
                PodFindings.NONE,
                now);
    }

    private ExperimentStatus<FlushResult> compose(NodeRun... runs) {
        return compose(null, Runs.NOW, runs);
    }

    private static List<String> conditions(ExperimentStatus<?> status) {
        return status.conditions().stream()
                .map(condition -> condition.type() + "=" + condition.status())
                .toList();
    }

    @Test
    void aRunningExperimentIsNeitherReadyNorStalled() {
        ExperimentStatus<FlushResult> status = compose(Runs.faulted("a"));

        assertThat(status.phase()).isEqualTo(Phase.Running);
        assertThat(status.verdict()).isNull();
        assertThat(conditions(status))
                .containsExactly(
                        "Accepted=True",
                        "Injected=True",
                        "Restored=False",
                        "Complete=False",
                        "Ready=False",
                        "Stalled=False");
    }

    @Test
    void nothingIsMetWhileNodesStillWait() {
        ExperimentStatus<FlushResult> status = compose("The limit.", Runs.NOW, passed("a"));

        assertThat(status.verdict()).isNull();
        assertThat(conditions(status)).contains("ObjectiveMet=Unknown", "Restored=Unknown", "Complete=False");
    }

    @Test
    void theTwentyWorstNodesAreListedWorstFirst() {
        NodeRun[] runs = IntStream.range(0, 30)
                .mapToObj(i -> i % 10 == 5 ? failed("n" + i, 40_000 + i) : passed("n" + i))
                .toArray(NodeRun[]::new);

        ExperimentStatus<FlushResult> status = compose(runs);

        assertThat(status.verdict()).isEqualTo(Verdict.Failed);
        assertThat(status.nodes()).hasSize(20).extracting(FlushResult::name).startsWith("n25", "n15", "n5");
        assertThat(status.otherVerdicts())
                .hasSize(10)
                .extracting(NodeVerdict::verdict)
                .containsOnly(Verdict.Passed);
        assertThat(status.summary()).startsWith("30 nodes: 3 Failed, 27 Passed. The worst is n25.");
        assertThat(conditions(status)).contains("ObjectiveMet=False", "Complete=True", "Ready=False", "Stalled=True");
    }

    @Test
    void aNodeThatIsNotKnownToBeCleanIsAnErrorWhateverItMeasured() {
        ExperimentStatus<FlushResult> status =
                compose(Runs.restored(passed("a"), Condition.Status.False, Reason.RestoreFailed));

        assertThat(status.verdict()).isEqualTo(Verdict.Error);
        assertThat(status.summary()).endsWith("Restored is False.");
        assertThat(conditions(status)).contains("ObjectiveMet=Unknown", "Restored=False");
    }

    @Test
    void oneNodesPassSaysNothingForANodeThatWasLost() {
        NodeRun lost = Runs.with(
                Runs.faulted("b"),
                status -> status.in(Phase.Completed)
                        .with(Termination.of(Termination.Kind.Error, Reason.AgentLost, "Lost.")));

        assertThat(conditions(compose(passed("a"), lost))).contains("Recovered=Unknown", "ObjectiveMet=Unknown");
    }

    @Test
    void anAbortAfterAPassedTrialIsNotPassedAndAfterAFailedOneIsFailed() {
        UnaryOperator<NodeRunStatus> abort = status -> status.with(Termination.aborted(Reason.AbortRequested));

        assertThat(compose(Runs.with(passed("a"), abort)).verdict()).isEqualTo(Verdict.Aborted);
        assertThat(compose(Runs.with(failed("a", 60_000), abort)).verdict()).isEqualTo(Verdict.Failed);
    }

    @Test
    void theSameFactsLaterGiveTheSameStatusAndNoEvents() {
        experiment.setStatus(compose(passed("a")));

        ExperimentStatus<FlushResult> later = compose(null, Runs.NOW.plusSeconds(60), passed("a"));

        assertThat(later).isEqualTo(experiment.getStatus());
        assertThat(ExperimentEvents.drafts(experiment.getStatus(), later)).isEmpty();
    }

    @Test
    void anErrorDoesNotCallANodeCleanWhoseRunIsMissing() {
        experiment.setStatus(compose(Runs.faulted("a"), Runs.faulted("b")));
        ConditionUpdate error =
                new ConditionUpdate(ConditionType.Reconciled, Condition.Status.False, Reason.OperatorFailed, "Failed.");

        for (List<NodeRun> cached : List.of(List.<NodeRun>of(), List.of(passed("a")))) {
            assertThat(conditions(StatusAggregator.failing(experiment, error, Optional.of(cached), Runs.NOW)))
                    .contains("Restored=Unknown");
        }
    }
}
