package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Abort, deletion, and runs that must touch nothing. */
@ExtendWith(CleanNodes.class)
class StoppingTest {
    @Test
    void abortAndDeletionReachANodeThatHoldsTheOperator() {
        moveOperator(Lab.IPTABLES);
        try {
            Flush aborted =
                    Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
            assertThat(Lab.on(Lab.IPTABLES, "curl", "--silent", "--connect-timeout", "1", "https://198.19.0.1")
                            .exitCode())
                    .as("curl's time-out on the kubernetes Service")
                    .isEqualTo(28);
            // Connections that were open survive a flush. A restart makes the operator open new ones.
            Lab.signalOperator(Lab.IPTABLES, "KILL");
            aborted.abort();
            FlushResult result = aborted.awaitResult(Verdict.Aborted);
            assertThat(result.recoveryTrigger()).isEqualTo(RecoveryTrigger.Abort);

            Flush deleted =
                    Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
            Lab.kubectl("delete", "rfe", deleted.name(), "--timeout=30s").ok();
            assertThat(Services.answers(Lab.IPTABLES, Lab.ECHO)).isTrue();
            Lab.eventually(() -> assertThat(deleted.runs()).isEmpty());
        } finally {
            moveOperator("control");
        }
    }

    private static void moveOperator(String node) {
        Lab.kubectl(
                        "-n",
                        Lab.NAMESPACE,
                        "patch",
                        "deployment/flushpoint-operator",
                        "-p",
                        "{\"spec\":{\"template\":{\"spec\":{\"nodeSelector\":{\"kubernetes.io/hostname\":\"%s\"}}}}}"
                                .formatted(node))
                .ok();
        Lab.awaitRollout("deployment/flushpoint-operator");
        Lab.eventually(() -> assertThat(Lab.pods("operator")).hasSize(1));
    }

    @Test
    void abortingEverythingRestoresAtOnceAndHoldsTheNodeUntilTheCanariesAreBack() {
        Lab.runProxy("--mode", "iptables", "--sync-period", "20s");
        List<String> rules = Kernel.of(Lab.NFTABLES).everything();
        Flush flush =
                Flush.start(Lab.NFTABLES, FlushKind.Everything, Flush.LONG).awaitInjected();

        flush.abort();

        Lab.eventually(
                () -> assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isTrue());
        Lab.eventually(() -> assertThat(flush.status().summary()).contains("lost canaries"));
        assertThat(flush.status().phase()).isEqualTo(Phase.Restoring);
        assertThat(flush.awaitResult(Verdict.Aborted).recoveredBy()).isEqualTo(RecoveredBy.Agent);
        assertThat(Kernel.of(Lab.NFTABLES).everything()).isEqualTo(rules);
    }

    @Test
    void anAgentThatIsKilledRestoresFromItsJournal() {
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();

        Lab.signalAgent(Lab.NFTABLES, "KILL");

        assertThat(flush.awaitVerdict(Verdict.Error).summary()).contains("agent restarted", "The node is clean");
        assertThat(flush.runs().getFirst().getStatus().timeline())
                .filteredOn(step -> step.kind() == TimelineEvent.Kind.Injected)
                .hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void aDryRunChangesNothing(String node) {
        String generation = rulesetGeneration(node);

        ExperimentStatus<FlushResult> status =
                Flush.start(node, FlushKind.Everything, "dryRun: true").awaitVerdict(Verdict.Planned);

        assertThat(status.summary()).contains("would remove", "3 of 3 Services");
        assertThat(status.nodes().getFirst().prediction()).isNotNull();
        assertThat(status.condition(ConditionType.Ready).orElseThrow().status()).isEqualTo(Condition.Status.True);
        assertThat(rulesetGeneration(node)).isEqualTo(generation);
    }

    /** Handles change whenever a rule is written again, even with the same text. */
    private static String rulesetGeneration(String node) {
        return Lab.shell(node, "nft --handle --stateless list ruleset 2>/dev/null")
                .ok();
    }

    @Test
    void applyingAFinishedExperimentAgainInjectsNothing() {
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s");
        ExperimentStatus<FlushResult> first = flush.awaitVerdict(Verdict.Failed);
        String generation = rulesetGeneration(Lab.NFTABLES);

        Lab.kubectl("delete", "noderun", first.nodes().getFirst().run(), "--timeout=30s")
                .ok();
        flush.apply().abort();

        Lab.eventually(() -> assertThat(flush.status().observedGeneration()).isEqualTo(2));
        assertThat(flush.status().verdict()).isEqualTo(Verdict.Failed);
        assertThat(flush.status().nodes()).isEqualTo(first.nodes());
        assertThat(flush.runs()).isEmpty();
        assertThat(rulesetGeneration(Lab.NFTABLES)).isEqualTo(generation);
    }
}
