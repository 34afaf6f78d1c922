package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.api.model.Event;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The limit, several nodes, and what the operator tells the rest of the cluster. */
@ExtendWith(CleanNodes.class)
@Tag("portable")
class OperatorTest {
    @Test
    void aSecondExperimentQueuesAndSaysSo() {
        Flush first = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        Flush second = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s");
        Flush third = Flush.start(Lab.NFTABLES, FlushKind.Service);

        Lab.eventually(() -> assertThat(second.status().summary())
                .contains("Queued", "at most 1", "worker-iptables is held by " + first.name()));
        assertThat(second.status().phase()).isEqualTo(Phase.Pending);
        assertThat(second.condition(ConditionType.Accepted).reason()).isEqualTo("Queued");
        assertThat(second.runs()).isEmpty();
        third.abort();
        assertThat(third.awaitVerdict(Verdict.Aborted).summary()).contains("Nothing was touched");

        first.abort();
        first.awaitVerdict(Verdict.Aborted);
        second.awaitVerdict(Verdict.Failed);
        Lab.eventually(() -> assertThat(events(second.name()))
                .contains(
                        "Queued",
                        "PreflightPassed",
                        "BaselineHealthy",
                        "FaultInjected",
                        "RepairedByAgent",
                        "ObjectiveMissed",
                        "Verified",
                        "Failed"));
    }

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

    @Test
    void aFinishedExperimentGoesAfterItsTtl() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true, ttlAfterFinished: 4s");

        flush.awaitVerdict(Verdict.Planned);

        Lab.eventually(() -> assertThat(flush.get()).isNull());
        Lab.eventually(() -> assertThat(flush.runs()).isEmpty());
    }

    private static List<String> events(String name) {
        return Lab.API
                .v1()
                .events()
                .inNamespace("default")
                .withField("involvedObject.name", name)
                .list()
                .getItems()
                .stream()
                .map(Event::getReason)
                .toList();
    }
}
