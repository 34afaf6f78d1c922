package dev.flushpoint.operator.experiment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.rollout.PodRemoval;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.statistics.Statistics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Passed needs an injection, probes that covered the fault, and traffic that returned, whatever the kind. */
class PassRuleTest {
    private static final List<ProbeResult> CLEAN = List.of(new ProbeResult(
            ProbeResult.From.Pod,
            ProbeResult.To.ClusterIP,
            ProbeResult.Flow.NewTCP,
            Family.IPv4,
            801,
            0,
            0,
            0,
            0,
            0,
            0,
            1L,
            1L));
    private static final ProbeCoverage WHOLE = new ProbeCoverage(0, 100, true, 1, null);

    /** Each kind, with measurements that meet its objective. */
    enum Kind {
        FLUSH(new FlushRunSpec(FlushKind.Everything, null, null, null, null, null)),
        PRESSURE(new PressureRunSpec(90, null, "10s", null, null, null)),
        OUTAGE(new OutageRunSpec(OutageAction.Pause, null)),
        ROLLOUT(new RolloutRunSpec(RolloutAction.EvictOne, null));

        private final TaskSpec order;

        Kind(TaskSpec order) {
            this.order = order;
        }

        NodeOutcome outcome(Condition.Status injected, List<ProbeCoverage> coverage, boolean trafficReturned) {
            NodeRun run = Runs.restored(Runs.faulted("a"), Condition.Status.True, Reason.Verified);
            run.setSpec(NodeRunSpec.of("a", run.getSpec().service(), run.getSpec(), order));
            NodeRunStatus status = measured(run.getStatus(), trafficReturned)
                    .in(Phase.Completed)
                    .with(Termination.of(Termination.Kind.Measured, Reason.Verified, ""));
            status = injected == null
                    ? status.withConditions(Condition.without(status.conditions(), ConditionType.Injected))
                    : status.with(
                            new ConditionUpdate(ConditionType.Injected, injected, Reason.InProgress, ""), Runs.NOW);
            for (ProbeCoverage trial : coverage) {
                status = status.with(trial);
            }
            run.setStatus(status);
            return NodeOutcome.of(run, "");
        }

        private NodeRunStatus measured(NodeRunStatus status, boolean returned) {
            ProbeSummary seen = new ProbeSummary(0, 0, 0, returned, CLEAN);
            Period period = new Period(900, 0, 0, 500, 0, null, null);
            return switch (this) {
                case FLUSH ->
                    status.with(Runs.measured(
                                    "a",
                                    Prediction.Heals.WithinSyncPeriod,
                                    Runs.trial(
                                            9_000, 450, 0, 0, returned, RecoveredBy.KubeProxy, RecoveryTrigger.Canary))
                            .getStatus()
                            .flush());
                case PRESSURE ->
                    status.with(new PressureReport(
                            1_000,
                            900,
                            10,
                            "",
                            List.of(),
                            new PressureTrial(true, 900, period, period, period, 0, returned, CLEAN)));
                case OUTAGE -> status.with(new OutageReport(true, true, null, 300L, 300, null, seen));
                case ROLLOUT ->
                    status.with(new RolloutReport(
                            1_000L, true, List.of(new PodRemoval("web-1", 0, 100L, 900L, null)), null, seen));
            };
        }
    }

    @Property(seed = "14", tries = 3_000)
    void noRandomRunPassesWithoutTheEvidence(@ForAll Kind kind, @ForAll long seed) {
        RandomGenerator dice = new SplittableRandom(seed);
        Condition.Status injected = Arrays.asList(
                        null,
                        Condition.Status.False,
                        Condition.Status.Unknown,
                        Condition.Status.True,
                        Condition.Status.True,
                        Condition.Status.True)
                .get(dice.nextInt(6));
        boolean returned = dice.nextInt(5) > 0;
        List<ProbeCoverage> coverage = Stream.generate(() -> new ProbeCoverage(
                        dice.nextInt(1_300), dice.nextInt(35, 101), dice.nextInt(8) > 0, dice.nextInt(8), null))
                .limit(dice.nextInt(3))
                .toList();

        boolean evidence = injected == Condition.Status.True
                && returned
                && !coverage.isEmpty()
                && coverage.stream()
                        .allMatch(trial -> trial.longestGapMillis() <= 1_000
                                && trial.probedPercent() >= 50
                                && trial.trafficReturned());
        Statistics.collect(kind, evidence);
        Statistics.coverage(seen -> seen.check(kind, true).count(count -> count > 20));

        NodeOutcome outcome = kind.outcome(injected, coverage, returned);
        assertThat(outcome.verdict()).isEqualTo(evidence ? Verdict.Passed : Verdict.Inconclusive);
        assertThat(outcome.condition(ConditionType.ObjectiveMet).orElseThrow().status())
                .isEqualTo(evidence ? Condition.Status.True : Condition.Status.Unknown);
    }

    @ParameterizedTest
    @EnumSource
    void theSummarySaysWhatIsMissing(Kind kind) {
        assertThat(kind.outcome(Condition.Status.True, List.of(new ProbeCoverage(70_000, 4, true, 1, null)), true)
                        .summary())
                .contains("no pass", "4%", "saw nothing for 1m10s");
        assertThat(kind.outcome(Condition.Status.Unknown, List.of(WHOLE), true).summary())
                .contains("not known to have been injected");
    }

    @ParameterizedTest
    @CsvSource({"WithinSyncPeriod, 4, Failed", "WithinSyncPeriod, 12, Inconclusive", "AtFullSync, 12, Failed"})
    void aStarvedNodeExcusesOnlyARepairThatWasDue(Prediction.Heals heals, int runnable, Verdict verdict) {
        FlushReport report = Runs.measured("a", heals, Runs.trial(60_000, RecoveredBy.Agent, RecoveryTrigger.Deadline))
                .getStatus()
                .flush();
        NodeRun run = Runs.with(
                Runs.faulted("a"), status -> status.with(report).with(new ProbeCoverage(0, 100, true, runnable, null)));
        Evaluation evaluation = Evaluation.of(run).orElseThrow();
        assertThat(evaluation.verdict()).isEqualTo(verdict);
        assertThat(evaluation.summary().contains("starved")).isEqualTo(verdict == Verdict.Inconclusive);
        assertThat(evaluation.summary().contains("contradicts")).isEqualTo(runnable == 4);
    }

    @Test
    void aRunThatARealLossEndedIsInconclusive() {
        NodeRun run = Runs.with(
                Runs.measured(
                        "a", Prediction.Heals.AtFullSync, Runs.trial(900, RecoveredBy.Agent, RecoveryTrigger.Abort)),
                status -> status.with(Termination.of(
                        Termination.Kind.Aborted, Reason.Disturbed, "Something else changed the rules.")));
        assertThat(NodeOutcome.of(run, ""))
                .extracting(NodeOutcome::verdict, NodeOutcome::summary)
                .containsExactly(Verdict.Inconclusive, "Something else changed the rules.");
    }
}
