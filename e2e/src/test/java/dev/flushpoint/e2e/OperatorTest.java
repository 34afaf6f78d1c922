package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import java.time.Instant;
import java.util.Comparator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An experiment on several nodes, and what the operator tells the rest of the cluster. */
@ExtendWith(CleanNodes.class)
@Tag("portable")
class OperatorTest {

    @Test
    void aSelectorTakesItsNodesInTurnAndTheWorstDecides() {
        Flush flush = Flush.of(
                        "flush: Everything, baseline: 500ms, recoverWithin: 7s, maxOutage: 8s, nodes: {count: 2, selector: {matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}}")
                .apply();

        ExperimentStatus<FlushResult> status = flush.awaitVerdict(Verdict.Failed);

        assertThat(status.nodes())
                .extracting(FlushResult::name, FlushResult::verdict)
                .containsExactly(tuple(Lab.NFTABLES, Verdict.Failed), tuple(Lab.IPTABLES, Verdict.Passed));
        assertThat(status.summary()).startsWith("2 nodes: 1 Failed, 1 Passed.");
        assertThat(flush.runs().stream()
                        .flatMap(run -> run.getStatus().timeline().stream())
                        .filter(step -> step.kind() == TimelineEvent.Kind.Injected
                                || step.kind() == TimelineEvent.Kind.Restored)
                        .sorted(Comparator.comparing(step -> Instant.parse(step.time()))))
                .extracting(TimelineEvent::kind)
                .containsExactly(
                        TimelineEvent.Kind.Injected,
                        TimelineEvent.Kind.Restored,
                        TimelineEvent.Kind.Injected,
                        TimelineEvent.Kind.Restored);
        assertThat(Lab.kubectl("get", "rfe", flush.name()).ok())
                .containsPattern("VERDICT +OUTAGE-MS +SYNC-PERIOD +REPAIRED-BY")
                .containsPattern("Failed +\\d+ +5s +Agent");
        Lab.eventually(
                () -> assertThat(Lab.kubectl("describe", "node", Lab.NFTABLES).ok())
                        .containsPattern("FaultInjected.*" + flush.name())
                        .containsPattern("FaultRestored.*" + flush.name()));
        assertThat(Lab.get(Lab.pods("operator").getFirst(), "/metrics"))
                .containsPattern(
                        "flushpoint_experiments_total\\{kind=\"RuleFlushExperiment\",verdict=\"Failed\",?} [1-9]");
        assertThat(Lab.get(Lab.agent(Lab.NFTABLES), "/metrics")).contains("jvm_memory_used_bytes");
    }
}
