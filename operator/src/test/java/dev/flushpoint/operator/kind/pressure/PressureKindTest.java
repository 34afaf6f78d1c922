package dev.flushpoint.operator.kind.pressure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PressureKindTest {
    private static NodeRun measured(int allowedPercent, boolean reached, Period during) {
        NodeRun run = Runs.faulted("a");
        run.setSpec(new NodeRunSpec(
                "a",
                run.getSpec().service(),
                null,
                null,
                null,
                null,
                null,
                null,
                null,
                new PressureRunSpec(100, null, "10s", null, null, allowedPercent),
                null,
                null,
                null,
                null));
        List<ProbeResult> probes =
                Runs.trial(0, RecoveredBy.Agent, RecoveryTrigger.Deadline).probes();
        return Runs.with(
                run,
                status -> status.with(new PressureReport(
                        1_000,
                        1_000,
                        10,
                        "",
                        List.of(),
                        new PressureTrial(reached, 1_000, during, during, during, 0, true, probes))));
    }

    @ParameterizedTest
    @CsvSource({
        // allowed, reached, attempts, failed, drops
        "0, true,  500, 0,  0,  Passed",
        "0, true,  500, 1,  1,  Failed",
        "2, true,  500, 10, 10, Passed",
        "2, true,  500, 11, 11, Failed",
        "0, true,  500, 9,  0,  Inconclusive",
        "0, false, 500, 0,  0,  Inconclusive",
        "0, true,  249, 0,  0,  Inconclusive"
    })
    void judgesTheHold(int allowed, boolean reached, long attempts, long failed, long drops, Verdict verdict) {
        NodeRun run = measured(allowed, reached, new Period(1_000, drops, 0, attempts, failed, null, null));

        assertThat(Evaluation.of(run).orElseThrow().verdict()).isEqualTo(verdict);
    }
}
