package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What each flush breaks, and that restoring leaves the right rules. */
@ExtendWith(CleanNodes.class)
class ScopeTest {
    @ParameterizedTest
    @CsvSource({
        "worker-iptables, Service, true",
        "worker-nftables, Service, true",
        "worker-iptables, Hooks, false",
        "worker-nftables, Hooks, false"
    })
    void serviceBreaksOneServiceAndHooksBreaksAll(String node, FlushKind kind, boolean bystanderWorks) {
        Services.createWorking("bystander", node);
        Kernel.settled(node);
        Flush flush = Flush.start(node, kind, Flush.LONG).awaitInjected();

        assertThat(Services.answers(node, "bystander"))
                .as("the bystander answers")
                .isEqualTo(bystanderWorks);
        assertThat(Services.answers(node, Lab.ECHO))
                .as(() -> "the target answers: " + flush.awaitComplete().summary())
                .isFalse();
        flush.abort();

        FlushPlan plan = flush.awaitResult(Verdict.Aborted).plan();
        assertThat(plan.servicesHit()).isEqualTo(bystanderWorks ? 1 : 4);
        assertThat(Services.answers(node, "bystander")).isTrue();

        // The first flush was aborted so that the checks above had time. This one runs to its verdict.
        Flush.start(node, kind, Flush.SHORT).awaitVerdict(Verdict.Failed);
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void filterIsInconclusiveOnAnOrdinaryNode(String node) {
        List<String> rules = Kernel.of(node).everything();
        Flush flush = Flush.start(node, FlushKind.Filter, "recoverWithin: 5s").awaitInjected();
        assertThat(Kernel.of(node).everything()).hasSizeLessThan(rules.size());

        flush.awaitVerdict(Verdict.Inconclusive);

        assertThat(flush.condition(ConditionType.ObjectiveMet).reason()).isEqualTo("NoEffect");
        assertThat(Kernel.of(node).everything()).isEqualTo(rules);
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void backendsThatChangedDuringTheFaultStayChanged(String node) {
        Pod replaced = Lab.pods("echo").getFirst();
        Flush flush = Flush.start(node, FlushKind.Rules, Flush.LONG).awaitInjected();
        try {
            Lab.API.resource(replaced).delete();
            Services.scaleEcho(3);
            assertThat(Services.answers(node, Lab.ECHO)).isFalse();
            flush.abort();

            assertThat(flush.awaitResult(Verdict.Aborted).recoveredBy()).isEqualTo(RecoveredBy.Agent);
            Kernel kernel = Kernel.of(node);
            kernel.assertMatchesApi();
            assertThat(kernel.iptables() + kernel.nftables())
                    .doesNotContain(replaced.getStatus().getPodIP() + ":");
        } finally {
            Services.scaleEcho(2);
        }
    }

    /** kube-proxy's sync fails on the missing table, so the journal's copy is stale when it is restored. */
    @Test
    void aChangeThatKubeProxyCouldNotWriteIsInForceAfterwards() {
        Lab.runProxy("--sync-period", "10m");
        Services.createWorking("moving", Lab.NFTABLES);
        Flush flush =
                Flush.start(Lab.NFTABLES, FlushKind.Everything, Flush.LONG).awaitInjected();
        Services.create("moving", 7007);
        Lab.eventually(() -> assertThat(Lab.on(Lab.NFTABLES, "curl", "--silent", "http://127.0.0.1:10249/metrics")
                        .ok())
                .contains("nftables_sync_failures_total{ip_family=\"IPv4\"} 1"));
        flush.abort();

        assertThat(flush.awaitResult(Verdict.Aborted).recoveredBy()).isEqualTo(RecoveredBy.Agent);
        Kernel.of(Lab.NFTABLES).assertMatchesApi();
    }

    @Test
    void restoringFreesAUdpFlowThatBeganDuringTheFault() {
        String ip = Services.clusterIp(Lab.ECHO);
        String entries = "conntrack -L -p udp --orig-dst %s --reply-src %s 2>/dev/null".formatted(ip, ip);
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        Lab.shell(Lab.IPTABLES, "echo ping >/dev/udp/%s/7008".formatted(ip)).ok();
        assertThat(Lab.shell(Lab.IPTABLES, entries).ok()).contains("dport=7008");

        flush.abort();
        flush.awaitVerdict(Verdict.Aborted);

        assertThat(Lab.shell(Lab.IPTABLES, entries).ok()).isEmpty();
        assertThat(Lab.shell(Lab.IPTABLES, "conntrack -L -p tcp --orig-dst %s 2>/dev/null".formatted(ip))
                        .ok()
                        .lines())
                .as("entries that the probes left")
                .hasSizeLessThan(20);
    }

    @Test
    void aForeignBaseChainInTheNatTableIsLeftAlone() {
        Lab.shell(Lab.IPTABLES, """
            nft add chain ip nat site '{ type nat hook postrouting priority 100; }'
            nft add rule ip nat site ip saddr 192.0.2.0/24 masquerade
            """).ok();
        try {
            String list = "nft --handle list chain ip nat site";
            String before = Lab.shell(Lab.IPTABLES, list).ok();
            Flush.start(Lab.IPTABLES, FlushKind.Everything, "dryRun: true").awaitVerdict(Verdict.Planned);

            Flush flush =
                    Flush.start(Lab.IPTABLES, FlushKind.Everything, Flush.LONG).awaitInjected();
            assertThat(Lab.shell(Lab.IPTABLES, list).ok()).isEqualTo(before);
            flush.abort();

            assertThat(flush.awaitVerdict(Verdict.Aborted).summary()).contains("The node is clean");
            assertThat(Lab.shell(Lab.IPTABLES, list).ok()).isEqualTo(before);
        } finally {
            Lab.shell(Lab.IPTABLES, "nft flush chain ip nat site; nft delete chain ip nat site")
                    .ok();
        }
    }
}
