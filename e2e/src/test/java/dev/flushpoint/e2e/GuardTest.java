package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.RawNodeRuns;
import dev.flushpoint.e2e.lab.Services;
import io.fabric8.kubernetes.api.model.Pod;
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
    void theAgentRefusesAHandWrittenOrder(String node, String maxOutage, String reason) {
        assertThat(RawNodeRuns.endingOf(node, maxOutage))
                .extracting(Termination::kind, Termination::reason)
                .containsExactly(Termination.Kind.Refused, reason);
    }

    @Test
    void theAgentRefusesAHandWrittenOrderPastTheLimitOnNodes() {
        Flush running = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        assertThat(RawNodeRuns.endingOf(Lab.NFTABLES, "20s").message())
                .contains("limits.maxFaultedNodes", Lab.IPTABLES);
        running.abort();
        running.awaitVerdict(Verdict.Aborted);
    }

    @Test
    void anAgentsTokenWritesOnlyItsOwnNodesStatus() {
        String run = Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true")
                .awaitResult(Verdict.Planned)
                .run();
        Lab.eventually(() -> assertThat(
                        Lab.API.resources(NodeRun.class).withName(run).get().getFinalizers())
                .isEmpty());
        String stored = Lab.kubectl("get", "noderun", run, "-o", "json").ok();

        for (Pod agent : Lab.pods("agent")) {
            String token = Lab.kubectl(
                            "-n",
                            Lab.NAMESPACE,
                            "create",
                            "token",
                            "flushpoint-agent",
                            "--bound-object-kind=Pod",
                            "--bound-object-name=" + agent.getMetadata().getName())
                    .ok()
                    .strip();
            Command write = Lab.kubectlWith(
                    stored,
                    "--token=" + token,
                    "replace",
                    "--subresource=status",
                    "--validate=false",
                    "--dry-run=server",
                    "-f",
                    "-");

            assertThat(write.output())
                    .contains(agent.getSpec().getNodeName().equals(Lab.IPTABLES) ? "replaced" : "only its own node's");
        }
    }

    @Test
    void noRoleReachesSecretsOrExecOrIsInheritedByEdit() {
        String roles = Lab.kubectl(
                        "get",
                        "clusterroles,roles",
                        "--all-namespaces",
                        "-l",
                        "app.kubernetes.io/name=flushpoint",
                        "-o",
                        "yaml")
                .ok();

        assertThat(roles)
                .contains("flushpoint-viewer", "flushpoint-experimenter", "flushpoint-agent")
                .doesNotContain("secrets", "pods/exec", "*");
        assertThat(Lab.kubectl("get", "clusterrole", "edit", "-o", "yaml").ok())
                .contains("servicediagnoses")
                .doesNotContain("experiments", "conntrackpressures", "noderuns", "nodeinspections");
    }
}
