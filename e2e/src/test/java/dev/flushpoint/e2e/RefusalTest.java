package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Each refusal names its cause and its fix. */
@ExtendWith(CleanNodes.class)
class RefusalTest {
    static void assertRefused(Flush flush, Reason reason, String... words) {
        ExperimentStatus<FlushResult> status = flush.awaitVerdict(Verdict.Refused);
        assertThat(status.summary()).contains(words);
        assertThat(status.conditions())
                .filteredOn(condition -> condition.type().matches("Accepted|SteadyState")
                        && condition.status() == Condition.Status.False)
                .extracting(Condition::reason)
                .containsExactly(reason.name());
        assertThat(flush.condition(ConditionType.Injected).status()).isEqualTo(Condition.Status.False);
        assertThat(flush.condition(ConditionType.Stalled).status()).isEqualTo(Condition.Status.True);
    }

    private static Flush probing(String service) {
        return Flush.start(Lab.IPTABLES, FlushKind.Rules, "service: {namespace: flushpoint, %s}".formatted(service));
    }

    @Test
    void nodesThatMayNotOrCannotTakeTheFault() {
        assertRefused(
                Flush.start("control", FlushKind.Rules),
                Reason.NodeNotOptedIn,
                "kubectl label node control flushpoint.dev/allow-faults=true");
        assertRefused(
                Flush.start("worker-iptables, nowhere", FlushKind.Rules),
                Reason.NodeNotFound,
                "'nowhere'",
                "kubectl get nodes");
        assertRefused(
                Flush.of("flush: Rules, nodes: {count: 3, selector: {matchLabels: {kubernetes.io/os: linux}}}")
                        .apply(),
                Reason.NotEnoughNodes,
                "matches 3 nodes, of which 2");
    }

    @Test
    void aNodeWithoutAnAgent() {
        Lab.apply(
                        "{apiVersion: v1, kind: Node, metadata: {name: agentless, labels: {flushpoint.dev/allow-faults: 'true'}}}")
                .ok();
        try {
            assertRefused(
                    Flush.start("agentless", FlushKind.Rules),
                    Reason.NoAgent,
                    "No agent on agentless",
                    "agent.tolerations");
        } finally {
            Lab.kubectl("delete", "node", "agentless").ok();
        }
    }

    @Test
    void aServiceOrPortThatIsNotThere() {
        assertRefused(
                probing("name: nothing"),
                Reason.ServiceNotFound,
                "flushpoint/nothing",
                "kubectl get services -n flushpoint");
        assertRefused(probing("name: flushpoint-echo, port: 81"), Reason.PortNotFound, "no TCP port 81", "80 (http)");
        assertRefused(probing("name: flushpoint-echo"), Reason.PortNotFound, "several TCP ports", "spec.service.port");
        assertRefused(probing("name: flushpoint-resync"), Reason.ServiceNotProbeable, "no ready backend");
    }

    @Test
    void anUnhealthyBaseline() {
        Services.create("deaf", 9999);
        Lab.eventually(() -> assertThat(Kernel.of(Lab.IPTABLES).iptables()).contains(":9999"));

        assertRefused(probing("name: deaf"), Reason.BaselineUnhealthy, "flushpoint/deaf was unhealthy", "targetPort");
    }

    @Test
    void timesThatCannotGiveAnHonestResult() {
        assertRefused(
                Flush.start(Lab.IPTABLES, FlushKind.Rules, "maxOutage: 5s"),
                Reason.ObjectiveUnreachable,
                "not above the objective",
                "Raise maxOutage");
        assertRefused(
                Flush.start(Lab.IPTABLES, FlushKind.Rules, "maxOutage: 2m, trials: 3"),
                Reason.OverLimit,
                "limit of 5m",
                "limits.maxFaultDuration");
    }

    @Test
    void aFlushThatWouldOpenAFirewalledService() {
        Services.create(
                "private",
                "type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], ports: [{port: 80, targetPort: 8080}]");
        Lab.kubectl(
                        "-n",
                        Lab.NAMESPACE,
                        "patch",
                        "service/private",
                        "--subresource=status",
                        "--type=merge",
                        "-p",
                        "{\"status\":{\"loadBalancer\":{\"ingress\":[{\"ip\":\"198.18.0.200\"}]}}}")
                .ok();

        assertRefused(
                Flush.start(Lab.NFTABLES, FlushKind.Filter),
                Reason.WouldExposeService,
                "flushpoint/private",
                "Choose another flush");
    }

    @Test
    void aNodeWhoseRulesAreAlreadyBroken() {
        Lab.on(Lab.NFTABLES, "nft", "flush", "chain", "ip6", "kube-proxy", "nat-output")
                .ok();
        try {
            assertRefused(
                    Flush.start(Lab.NFTABLES, FlushKind.Rules),
                    Reason.RulesOutOfSync,
                    "IPv6 hook nat output is missing",
                    "Restart kube-proxy");
        } finally {
            Lab.runProxy();
        }
    }
}
