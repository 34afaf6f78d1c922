package dev.flushpoint.operator.kind.outage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutageKindTest {
    @ParameterizedTest
    @CsvSource({
        "Pause, 0, 0, true,      ,   300,   300, Passed",
        "Pause, 0, 0,     ,      ,      ,     0, Inconclusive",
        "Pause, 0, 0, false,     ,   300,   300, Inconclusive",
        "Pause, 0, 0, true,      ,      , 40000, Failed",
        "Pause, 3, 0, true,      ,   300,   300, Failed",
        "Pause, 3, 60, true,     ,   300,   300, Inconclusive",
        "HoldLock, 0, 0, true,   , 30400, 30400, Passed",
        "HoldLock, 0, 0, true,   , 31400, 31400, Failed",
        "HoldLock, 0, 0, false,  ,   300,   300, Inconclusive",
        "Kill,  0, 0,     ,   900,   300,   300, Passed",
        "Kill,  0, 0, true,      ,      ,     0, Failed"
    })
    void passedMustBeEarned(
            OutageAction action,
            long failures,
            long controlDown,
            Boolean unreachable,
            Long restart,
            Long catchUp,
            long waited,
            Verdict verdict) {
        NodeRun run = Runs.faulted("a");
        run.setSpec(NodeRunSpec.of("a", run.getSpec().service(), run.getSpec(), new OutageRunSpec(action, null)));
        List<ProbeResult> probes =
                Runs.trial(0, failures, 0, 0, true, null, null).probes();
        ProbeSummary existing = new ProbeSummary(0, 0, controlDown, true, probes);
        OutageReport trial = new OutageReport(unreachable, unreachable, restart, catchUp, waited, null, existing);
        assertThat(Evaluation.of(Runs.with(run, status -> status.with(trial)))
                        .orElseThrow()
                        .verdict())
                .isEqualTo(verdict);
    }
}
