package dev.flushpoint.operator.kind.flush;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.AcceptedTrigger;
import dev.flushpoint.api.flush.EndpointChurn;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import dev.flushpoint.results.Explanation;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RuleFlushKindTest {
    private final RuleFlushKind kind = new RuleFlushKind();

    @ParameterizedTest
    @CsvSource({
        // outage, failures, uncertain, control, returned
        "30000, 1500, 0,     0,     true,  KubeProxy, Canary,        Passed,       WithinObjective",
        "12000, 600,  0,     20,    true,  KubeProxy, PeriodicSync,  Passed,       WithinObjective",
        "30001, 1500, 0,     0,     true,  KubeProxy, Canary,        Failed,       ObjectiveMissed",
        "60041, 3002, 0,     0,     true,  Agent,     Deadline,      Failed,       ObjectiveMissed",
        "45000, 2250, 0,     0,     true,  KubeProxy, ServiceChange, Failed,       ObjectiveMissed",
        "12000, 600,  0,     0,     true,  KubeProxy, ServiceChange, Inconclusive, HealedByChance",
        "12000, 600,  0,     0,     true,  KubeProxy, Restart,       Inconclusive, HealedByChance",
        "12000, 600,  0,     0,     true,  Unknown,   Unknown,       Inconclusive, HealedByChance",
        "0,     0,    0,     0,     true,  KubeProxy, Canary,        Inconclusive, NoEffect",
        "12000, 600,  0,     0,     true,  Agent,     Deadline,      Inconclusive, Disturbed",
        "12000, 600,  19000, 0,     true,  KubeProxy, Canary,        Inconclusive, Disturbed",
        "12000, 600,  0,     0,     false, KubeProxy, Canary,        Inconclusive, Disturbed",
        "60041, 3002, 0,     0,     false, Agent,     Deadline,      Inconclusive, Disturbed",
        "60041, 3002, 0,     50000, true,  Agent,     Deadline,      Inconclusive, Disturbed",
        "50000, 2,    0,     0,     true,  Agent,     Deadline,      Inconclusive, Disturbed",
        "45000, 2250, 0,     0,     true,  Agent,     Abort,         Aborted,      AbortRequested"
    })
    void judgesATrial(
            long outage,
            long failures,
            long uncertain,
            long control,
            boolean returned,
            RecoveredBy by,
            RecoveryTrigger trigger,
            Verdict verdict,
            String reason) {
        Evaluation evaluation = Evaluation.of(Runs.measured(
                        "a",
                        Prediction.Heals.Unknown,
                        Runs.trial(outage, failures, uncertain, control, returned, by, trigger)))
                .orElseThrow();

        assertThat(evaluation.verdict()).isEqualTo(verdict);
        assertThat(evaluation.conditions().getLast().reason()).isEqualTo(reason);
    }

    private static NodeRun accepting(FlushKind flush, FlushTrial trial) {
        NodeRun run = Runs.measured("a", Prediction.Heals.AtNextChange, trial);
        var task = new FlushRunSpec(flush, null, null, null, null, List.of(AcceptedTrigger.ServiceChange));
        run.setSpec(NodeRunSpec.of("a", run.getSpec().service(), run.getSpec(), task));
        return run;
    }

    @ParameterizedTest
    @CsvSource({
        "Service, 900, ServiceChange, Passed",
        "Service, 45000, ServiceChange, Failed",
        "Service, 900, Restart, Inconclusive",
        "Service, 0, ServiceChange, Passed",
        "Filter, 0, ServiceChange, Inconclusive"
    })
    void acceptHealedByJudgesOnlyAServiceChange(
            FlushKind flush, long outage, RecoveryTrigger trigger, Verdict verdict) {
        NodeRun run = accepting(flush, Runs.trial(outage, RecoveredBy.KubeProxy, trigger));

        assertThat(Evaluation.of(run).orElseThrow().verdict()).isEqualTo(verdict);
    }

    @Test
    void flushpointsOwnChangesAreNotAccepted() {
        List<ProbeResult> probes = Runs.trial(900, RecoveredBy.KubeProxy, RecoveryTrigger.ServiceChange)
                .probes();
        FlushTrial trial = new FlushTrial(
                900,
                0,
                0,
                true,
                900,
                null,
                RecoveredBy.KubeProxy,
                RecoveryTrigger.ServiceChange,
                List.of("flushpoint/flushpoint-churn-0a1b2c3d4e-7", "flushpoint/flushpoint-resync"),
                null,
                probes);

        assertThat(Evaluation.of(accepting(FlushKind.Service, trial))
                        .orElseThrow()
                        .verdict())
                .isEqualTo(Verdict.Inconclusive);
    }

    @Test
    void aRepairByChurnComesWithTheBoundForAQuietHour() {
        NodeRun run =
                accepting(FlushKind.Service, Runs.trial(900, RecoveredBy.KubeProxy, RecoveryTrigger.ServiceChange));

        assertThat(Evaluation.of(run).orElseThrow().summary())
                .contains("down on a for 900ms", "after a change to shop/cart", "In a quiet hour", "up to 2h");
    }

    @ParameterizedTest
    @CsvSource({
        "AtNextChange, 10, unless the spec has acceptHealedBy",
        "AtFullSync, 10, Such changes do not heal this flush",
        "AtNextChange, 0, No IPv4 endpoint changed in 10s"
    })
    void aDryRunSaysWhatTheChurnWillDo(Prediction.Heals heals, int changes, String expected) {
        FlushPlan plan =
                new FlushPlan(List.of("9 rules"), 2, 2, 100, new EndpointChurn(10_000, Family.IPv4, changes, 1_100));
        FlushReport report = new FlushReport(new Prediction(heals, "2h", "", false), plan, 30_000, 60_000, List.of());

        assertThat(Explanation.of(Runs.with(Runs.faulted("a"), status -> status.with(report)))
                        .orElseThrow()
                        .plan())
                .contains(expected);
    }

    @Test
    void theSummaryTellsTheWholeStory() {
        NodeRun run = Runs.measured(
                "worker-1",
                Prediction.Heals.AtFullSync,
                Runs.trial(60_041, RecoveredBy.Agent, RecoveryTrigger.Deadline));

        assertThat(Evaluation.of(run).orElseThrow().summary())
                .isEqualTo(
                        "kube-proxy 1.34.3 (iptables) could have needed up to 2h to repair this flush. shop/web was still down on worker-1 after 1m, past the objective of 30s (sync period: 30s). The agent restored the rules in 41ms.");
    }

    @Test
    void theWorstTrialDecidesAndAllGiveTheSpread() {
        NodeRun run = Runs.measured(
                "a",
                Prediction.Heals.WithinSyncPeriod,
                Runs.trial(20_000, RecoveredBy.KubeProxy, RecoveryTrigger.Canary),
                Runs.trial(2_000, RecoveredBy.KubeProxy, RecoveryTrigger.ServiceChange),
                Runs.trial(8_000, RecoveredBy.KubeProxy, RecoveryTrigger.Canary));

        assertThat(Evaluation.of(run).orElseThrow().verdict()).isEqualTo(Verdict.Inconclusive);
        assertThat(kind.result(run, Verdict.Inconclusive).trials())
                .isEqualTo(new FlushResult.Trials(3, 2_000, 8_000, 20_000));
        assertThat(kind.result(run, Verdict.Inconclusive).outageMillis())
                .as("the longest")
                .isEqualTo(20_000);
    }

    @ParameterizedTest
    @CsvSource({
        "WithinSyncPeriod, 60000, Agent, Deadline, true",
        "WithinSyncPeriod, 10000, Agent, Deadline, false",
        "WithinSyncPeriod, 57000, KubeProxy, Canary, true",
        "Never, 10000, KubeProxy, PeriodicSync, true",
        "AtFullSync, 10000, KubeProxy, ServiceChange, false"
    })
    void saysWhenAResultContradictsItsPrediction(
            Prediction.Heals heals, long outage, RecoveredBy by, RecoveryTrigger trigger, boolean contradicts) {
        NodeRun run = Runs.measured("a", heals, Runs.trial(outage, by, trigger));

        assertThat(kind.result(run, null).contradictsPrediction()).isEqualTo(contradicts);
        assertThat(Evaluation.of(run).orElseThrow().summary().contains("contradicts the prediction"))
                .isEqualTo(contradicts);
    }
}
