package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.RawNodeRuns;
import dev.flushpoint.e2e.lab.Services;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What ends or prevents a fault besides its author. */
@ExtendWith(CleanNodes.class)
class GuardTest {
    private static final String GUARD = "abortIfDown: [{namespace: flushpoint, name: payments, for: 1s}]";

    @Test
    void aGuardServiceEndsTheFaultWithTheApiServerOutOfReach() {
        Services.createWorking("payments", Lab.NFTABLES);
        Flush flush =
                Flush.start(Lab.NFTABLES, FlushKind.Service, Flush.LONG, GUARD).awaitInjected();
        assertThat(flush.condition(ConditionType.Accepted).message()).doesNotContain("Warning");

        Lab.on(
                        Lab.NFTABLES,
                        "nft",
                        "table ip cut { chain out { type filter hook output priority -150; tcp dport 6443 drop; ip daddr %s drop; }; }"
                                .formatted(Services.clusterIp("payments")))
                .ok();
        try {
            Lab.eventually(
                    () -> assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isTrue());
            assertThat(flush.status().phase()).as("what the API knows").isEqualTo(Phase.Running);
        } finally {
            Lab.on(Lab.NFTABLES, "nft", "delete table ip cut").ok();
        }

        assertThat(flush.awaitVerdict(Verdict.Aborted).summary())
                .contains("guard Service flushpoint/payments was down for 1s");
    }

    @Test
    void thePreflightWarnsOfAGuardThatTheFaultCoversAndRefusesAMissingOne() {
        Flush.start(Lab.IPTABLES, FlushKind.Rules, GUARD)
                .assertRefused(Reason.ServiceNotFound, "spec.abortIfDown", "flushpoint/payments");

        Services.createWorking("payments", Lab.IPTABLES);
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, GUARD, "dryRun: true");

        flush.awaitVerdict(Verdict.Planned);
        assertThat(flush.condition(ConditionType.Accepted).message()).contains("Warning", "flushpoint/payments");
    }

    @Test
    void theStopSwitchEndsWhatRunsAndRefusesWhatWaits() {
        Flush running = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        Pressure waiting = Pressure.start(Lab.NFTABLES, "fillPercent: 50, duration: 1s");

        Lab.kubectl("-n", Lab.NAMESPACE, "create", "configmap", "flushpoint-stop")
                .ok();
        try {
            assertThat(running.awaitVerdict(Verdict.Aborted).summary()).contains("stop switch");
            waiting.assertRefused(Reason.Stopped, "delete configmap flushpoint-stop");
        } finally {
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "configmap", "flushpoint-stop")
                    .ok();
        }
    }

    @ParameterizedTest
    @CsvSource({"control, 10s, NodeNotOptedIn", "worker-iptables, 6m, OverLimit"})
    void theAgentRefusesAHandWrittenNodeRun(String node, String maxOutage, String reason) {
        assertThat(RawNodeRuns.terminationOf(node, maxOutage))
                .extracting(Termination::kind, Termination::reason)
                .containsExactly(Termination.Kind.Refused, reason);
    }

    @Test
    void theAgentRefusesAHandWrittenNodeRunPastTheLimitOnNodes() {
        Flush running = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        assertThat(RawNodeRuns.terminationOf(Lab.NFTABLES, "20s").message())
                .contains("limits.maxFaultedNodes", Lab.IPTABLES);
        running.abort();
        running.awaitVerdict(Verdict.Aborted);
    }
}
