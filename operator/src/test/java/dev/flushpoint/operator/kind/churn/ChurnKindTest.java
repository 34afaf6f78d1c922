package dev.flushpoint.operator.kind.churn;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.churn.ChurnSpec;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChurnKindTest {
    private static Evaluation evaluate(int changes, long slowest, Long waiting, long failures, long meanSync) {
        return evaluate(changes, slowest, waiting, failures, new ProxySyncs(20, meanSync, 1_000L));
    }

    /** @param syncs null if kube-proxy restarted */
    private static Evaluation evaluate(int changes, long slowest, Long waiting, long failures, ProxySyncs syncs) {
        NodeRun run = Runs.faulted("a");
        run.setSpec(NodeRunSpec.of("a", run.getSpec().service(), run.getSpec(), new ChurnRunSpec(20, 5, "20s", "5s")));
        var probes = new ProbeSummary(
                0, 0, 0, true, Runs.trial(0, failures, 0, 0, true, null, null).probes());
        var report = new ChurnReport(
                30,
                changes,
                new Propagation(changes, 1, 500, 900, slowest, slowest),
                waiting,
                syncs,
                syncs == null,
                probes);
        return Evaluation.of(Runs.with(run, status -> status.with(report))).orElseThrow();
    }

    @ParameterizedTest
    @CsvSource({
        "100, 5000,      , 0, Passed",
        "100, 5001,      , 0, Failed",
        "100, 1000, 40000, 0, Failed",
        "100, 1000,      , 3, Failed",
        " 40, 1000,      , 0, Inconclusive",
        " 40, 9000,      , 0, Failed"
    })
    void theSlowestChangeDecidesIfEnoughWereMade(
            int changes, long slowest, Long waiting, long failures, Verdict verdict) {
        assertThat(evaluate(changes, slowest, waiting, failures, 50).verdict()).isEqualTo(verdict);
    }

    @Test
    void theSummarySaysWhereTheTimeGoes() {
        assertThat(evaluate(100, 1_000, null, 0, 50).summary())
                .contains("median of 500ms", "minSyncPeriod of 1s", "Most of the delay is that period");
        assertThat(evaluate(100, 1_000, 40_000L, 0, 50).summary()).contains("does not explain the slowest change");
        assertThat(evaluate(100, 6_000, null, 0, 3_000).summary()).contains("Most of the delay is the syncs");
    }

    @ParameterizedTest
    @CsvSource({
        "0, '', Set the chart's limits.maxChurnPerSecond",
        "5, changesPerSecond: 6, Lower changesPerSecond",
        "5, services: 201, limits.maxChurnServices",
        "5, duration: 6m, limits.maxFaultDuration"
    })
    void theChartsLimitsRefuse(int maxPerSecond, String field, String advice) {
        ChurnSpec spec = Serialization.lenient().unmarshal("dryRun: false\n" + field, ChurnSpec.class);

        assertThat(new ChurnKind(null, maxPerSecond, 200).overLimit(spec, Duration.ofMinutes(5)))
                .hasValueSatisfying(why -> assertThat(why).contains(advice));
    }

    @ParameterizedTest
    @CsvSource({"1000, Inconclusive", "9000, Failed"})
    void aRestartOfKubeProxyIsNoPassAndIsNamed(long slowest, Verdict verdict) {
        Evaluation evaluation = evaluate(100, slowest, null, 0, null);

        assertThat(evaluation.verdict()).isEqualTo(verdict);
        assertThat(evaluation.summary()).contains("kube-proxy ended or restarted");
    }
}
