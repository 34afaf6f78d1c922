package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.rollout.RolloutResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith({CleanNodes.class, TestApp.class})
class RolloutTest {
    @Test
    void theRaceIsLostUntilTheRecommendedPatchIsApplied() {
        TestApp.app("web", 2);
        TestApp.optIn();
        Lab.runProxy("--min-sync-period", "3s");
        try (ScheduledExecutorService churn = Executors.newSingleThreadScheduledExecutor()) {
            AtomicInteger port = new AtomicInteger(9000);
            churn.scheduleWithFixedDelay(
                    () -> Services.create("churning", port.incrementAndGet()), 0, 500, TimeUnit.MILLISECONDS);
            String nodes = "control, " + Lab.NFTABLES;
            // At the default interval, six HTTP paths saturate two cores, and a starved run rightly cannot pass.
            String spec = "action: Restart, probes: {httpPath: /, timeout: 3s, interval: 60ms}";

            Rollout unpatched = new Rollout(nodes, "web", spec).apply();
            ExperimentStatus<RolloutResult> failed = unpatched.awaitVerdict(Verdict.Failed);
            failed.timeline().forEach(System.out::println);
            RolloutResult slow = failed.nodes().stream()
                    .filter(node -> node.name().equals(Lab.NFTABLES))
                    .findFirst()
                    .orElseThrow();
            assertThat(slow.probes()).filteredOn(ProbeResult::counts).allMatch(probe -> probe.refused() > 0);
            assertThat(slow.probes())
                    .anyMatch(probe -> probe.flow() == ProbeResult.Flow.KeepAlive && probe.sent() > probe.failures());
            assertThat(failed.recommendedPreStopSeconds() * 1_000).isGreaterThan(slow.propagationMillis() + 3_000);
            assertThat(failed.timeline().toString())
                    .contains(
                            "EndpointSlice",
                            "stopped answering",
                            "gone from control",
                            "gone from worker-nftables",
                            "failed requests");

            boolean deletionTimed = failed.timeline().toString().contains("was deleted");
            Command.paste(unpatched.recommendation().change().split("`")[1]);
            Lab.awaitRollout(TestApp.NAMESPACE, "deployment/web");
            Lab.eventually(() -> assertThat(
                            Lab.API.pods().inNamespace(TestApp.NAMESPACE).list().getItems())
                    .hasSize(2));
            // The unpatched pods' own race must be over before the baseline.
            Lab.eventually(() -> IntStream.range(0, 12)
                    .forEach(_ -> assertThat(Lab.on(
                                            Lab.NFTABLES,
                                            "curl",
                                            "--silent",
                                            "--max-time",
                                            "1",
                                            "http://" + TestApp.clusterIp("web"))
                                    .exitCode())
                            .isZero()));
            unpatched.assertProved();
            assertThat(deletionTimed).as("the timeline has the deletion").isTrue();
        }
    }

    @Test
    @Tag("gate")
    void oneEvictionWithinItsBudgetAndTheRefusals() {
        // The evicted pod serves until every node has dropped it, so no connection fails.
        TestApp.app("web", 2, "lifecycle: {preStop: {sleep: {seconds: 5}}}");
        TestApp.service("manual", "ports: [{port: 80}]");
        new Rollout(Lab.IPTABLES, "web", "action: EvictOne")
                .apply()
                .assertRefused(Reason.NamespaceNotOptedIn, "kubectl label namespace shop");
        TestApp.optIn();
        new Rollout(Lab.IPTABLES, "manual", "action: EvictOne").apply().assertRefused(Reason.NoWorkload, "no selector");
        budget(2, 0);
        new Rollout(Lab.IPTABLES, "web", "action: EvictOne")
                .apply()
                .assertRefused(Reason.DisruptionForbidden, "disruption budget web");
        budget(1, 1);
        List<String> before = TestApp.pods();
        new Rollout(Lab.IPTABLES, "web", "action: EvictOne, dryRun: true")
                .apply()
                .awaitVerdict(Verdict.Planned);
        new Rollout(
                        "control, " + Lab.IPTABLES,
                        "web",
                        "action: EvictOne, abortIfDown: [{namespace: shop, name: absent}]")
                .apply()
                .assertRefused(Reason.ServiceNotFound, "shop/absent");
        assertThat(TestApp.pods()).isEqualTo(before);

        ExperimentStatus<RolloutResult> status =
                new Rollout(Lab.IPTABLES, "web", "action: EvictOne").apply().awaitVerdict(Verdict.Passed);
        assertThat(status.nodes().getFirst().propagationMillis()).isPositive();
        Lab.eventually(() ->
                assertThat(TestApp.pods()).hasSize(2).contains(before.getLast()).doesNotContain(before.getFirst()));
    }

    private static ExperimentStatus<RolloutResult> evictUdp(String node, Verdict verdict, String container) {
        TestApp.deploy("web", 2, container);
        TestApp.service("web", "selector: {app: web}, ports: [{port: 7007, protocol: UDP}]");
        TestApp.awaitRollout("web");
        TestApp.optIn();
        return new Rollout(node, "web", "action: EvictOne, timeout: 40s")
                .apply()
                .awaitVerdict(verdict);
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void udpFlowsStayOnAPodThroughItsPreStopSleep(String node) {
        ExperimentStatus<RolloutResult> status = evictUdp(
                node,
                Verdict.Failed,
                "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}, lifecycle: {preStop: {sleep: {seconds: 5}}}");

        RolloutResult result = status.nodes().getFirst();
        assertThat(result.failed()).as("new flows that failed").isZero();
        assertThat(result.udp().moved()).isTrue();
        assertThat(List.of(result.udp().fixedPortMillis(), result.udp().oneWayMillis()))
                .allMatch(millis -> millis > 4_000);
        assertThat(status.summary()).contains("make the readiness probe fail");
    }

    /** The second container ends at once, so the pod is unready while the first still answers. */
    @Test
    void udpFlowsLeaveAPodThatTurnsUnreadyDuringItsSleep() {
        ExperimentStatus<RolloutResult> status = evictUdp(Lab.NFTABLES, Verdict.Passed, """
        startupProbe: {httpGet: {port: 8080}, periodSeconds: 1, failureThreshold: 60}, lifecycle: {preStop: {sleep: {seconds: 8}}}},
        {name: ready, image: 'flushpoint.test/pause:lab', command: [/bin/httpd, -f, -p, '8081'],
        readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1, failureThreshold: 1}""".replace("\n", " "));

        assertThat(status.nodes().getFirst().udp().longestMillis()).isLessThan(8_000);
    }

    private static void budget(int minAvailable, int allowed) {
        TestApp.apply(
                "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}}"
                        .formatted(minAvailable));
        Lab.kubectl(
                        "-n",
                        TestApp.NAMESPACE,
                        "wait",
                        "pdb/web",
                        "--for=jsonpath={.status.disruptionsAllowed}=" + allowed)
                .ok();
    }
}
