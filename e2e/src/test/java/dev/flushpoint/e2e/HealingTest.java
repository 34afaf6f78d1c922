package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ProbeResult.From;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.ReferenceProber;
import dev.flushpoint.e2e.lab.Services;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who repairs each flush, and when. */
@ExtendWith(CleanNodes.class)
class HealingTest {
    @Test
    void kubeProxyHealsEverythingOnIptablesThroughItsCanary() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Everything, "trials: 3");

        FlushResult result = flush.awaitResult(Verdict.Passed);

        assertThat(result.proxy())
                .isEqualTo(new ProxyInfo(
                        ProxyInfo.Mode.iptables, ProxyInfo.Backend.nft, "1.34.3", "5s", ProxyInfo.Source.configz));
        assertThat(result.prediction().heals()).isEqualTo(Prediction.Heals.WithinSyncPeriod);
        assertThat(result.outageMillis()).isBetween(1L, result.objectiveMillis());
        assertThat(flush.runs().getFirst().getStatus().flush().trials())
                .hasSize(3)
                .allSatisfy(trial -> {
                    assertThat(trial.recoveredBy()).isEqualTo(RecoveredBy.KubeProxy);
                    assertThat(trial.recoveryTrigger()).isEqualTo(RecoveryTrigger.Canary);
                });
        assertThat(result.trials().maxMillis() - result.trials().minMillis())
                .as("the spread over kube-proxy's timer")
                .isGreaterThan(1_000);
        assertThat(flush.status().conditions())
                .filteredOn(condition -> condition.status() != Condition.Status.True)
                .extracting(Condition::type)
                .containsExactly("Stalled");
    }

    @ParameterizedTest
    @Tag("gate")
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void theAgentRepairsFlushedRules(String node) {
        assertTheAgentRepairs(node, FlushKind.Rules, Prediction.Heals.AtFullSync);
    }

    @Test
    void theAgentRepairsADeletedNftablesTable() {
        assertTheAgentRepairs(Lab.NFTABLES, FlushKind.Everything, Prediction.Heals.AtNextChange);
    }

    private static void assertTheAgentRepairs(String node, FlushKind kind, Prediction.Heals predicted) {
        String service = Services.dualStackEcho();
        List<String> rules = Kernel.settled(node).everything();
        Flush flush = Flush.start(node, kind, service).awaitInjected();
        assertThat(Services.answers(node, Lab.ECHO)).isFalse();
        assertThat(Lab.on(node, "curl", "--silent", "--fail", "http://127.0.0.1:10256/healthz")
                        .exitCode())
                .as("kube-proxy still calls itself healthy")
                .isZero();

        FlushResult result = flush.awaitResult(Verdict.Failed);

        assertThat(result.prediction().heals()).isEqualTo(predicted);
        assertThat(result.contradictsPrediction()).isFalse();
        assertThat(result.recoveredBy()).isEqualTo(RecoveredBy.Agent);
        assertThat(result.recoveryTrigger()).isEqualTo(RecoveryTrigger.Deadline);
        assertThat(result.rulesBackMillis()).isGreaterThanOrEqualTo(2 * result.objectiveMillis());
        for (Family family : Family.values()) {
            assertThat(Flush.probe(result, From.Host, To.ClusterIP, Flow.NewTCP, family)
                            .timeouts())
                    .isPositive();
            assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.NewTCP, family)
                            .timeouts())
                    .isPositive();
            assertThat(Flush.probe(result, From.Pod, To.NodePort, Flow.NewTCP, family)
                            .refused())
                    .isPositive();
            assertThat(Flush.probe(result, From.Host, To.Backend, Flow.NewTCP, family)
                            .failures())
                    .isZero();
            assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.HeldTCP, family)
                            .failures())
                    .isZero();
            assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.UDP, family)
                            .failures())
                    .isZero();
        }
        assertThat(flush.condition(ConditionType.ObjectiveMet).status()).isEqualTo(Condition.Status.False);
        assertThat(Kernel.of(node).everything()).isEqualTo(rules);
    }

    @Test
    void aServiceChangeThatHealsIsNotPassed() {
        Flush flush =
                Flush.start(Lab.NFTABLES, FlushKind.Everything, Flush.LONG).awaitInjected();

        Services.create("newcomer", 8080);

        FlushResult result = flush.awaitResult(Verdict.Inconclusive);
        assertThat(result.recoveredBy()).isEqualTo(RecoveredBy.KubeProxy);
        assertThat(result.recoveryTrigger()).isEqualTo(RecoveryTrigger.ServiceChange);
        assertThat(flush.status().summary()).contains("after a change to flushpoint/newcomer");
    }

    @Test
    void oneTrialsRepairDoesNotHealTheNext() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, "recoverWithin: 5500ms, maxOutage: 6s, trials: 3")
                .awaitInjected();
        // A change makes the first repair end in a forced sync, which is the one that could spill over.
        Services.create("newcomer", 8080);

        FlushResult result = flush.awaitResult(Verdict.Failed);

        NodeRunStatus run = flush.runs().getFirst().getStatus();
        assertThat(run.timeline())
                .filteredOn(step -> step.kind() == TimelineEvent.Kind.Restored)
                .first()
                .extracting(TimelineEvent::message)
                .asString()
                .contains("after a full sync");
        assertThat(run.flush().trials())
                .hasSize(3)
                .extracting(FlushTrial::recoveredBy)
                .containsOnly(RecoveredBy.Agent);
        assertThat(result.trials().minMillis()).isGreaterThan(result.objectiveMillis());
    }

    @Test
    void theOutageAgreesWithAnIndependentProber() throws IOException {
        ReferenceProber prober = ReferenceProber.start(Lab.IPTABLES, Services.clusterIp(Lab.ECHO));

        FlushResult result = Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT, "probes: {interval: 50ms}")
                .awaitResult(Verdict.Failed);

        long independent = Collections.max(prober.stop());
        long reported = Flush.probe(result, From.Host, To.ClusterIP, Flow.NewTCP, Family.IPv4)
                .outageMillis();
        System.out.printf("reported %dms, independent %dms%n", reported, independent);
        assertThat(reported).isCloseTo(independent, within(50 + ReferenceProber.INTERVAL.toMillis()));
    }

    @Test
    void aPauseOfTheAgentIsNoOutage() throws InterruptedException {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Filter, "recoverWithin: 3s, probes: {httpPath: /}")
                .awaitInjected();

        Lab.signalAgent(Lab.IPTABLES, "STOP");
        Thread.sleep(Duration.ofSeconds(2));
        Lab.signalAgent(Lab.IPTABLES, "CONT");

        assertThat(flush.awaitResult(Verdict.Inconclusive).probes())
                .isNotEmpty()
                .allSatisfy(probe -> assertThat(probe.failures()).isZero());
    }
}
