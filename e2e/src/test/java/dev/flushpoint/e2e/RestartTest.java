package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** No fault gets a container restarted unless its spec accepts that, and then the result says so. */
@ExtendWith({CleanNodes.class, TestApp.class})
class RestartTest {
    private static final String NODE = Lab.NFTABLES;

    /** kubelet restarts it after four failures, which can come within 2 s. */
    private static final String STRICT =
            "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 4}";

    /** The server ignores SIGTERM, so a restart shows only after the grace period. */
    private static void start(String probes, int graceSeconds) {
        TestApp.apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: jumpy}
                spec:
                  nodeName: %s
                  terminationGracePeriodSeconds: %d
                  containers: [{name: main, image: "flushpoint.test/pause:lab", command: [/bin/httpd, -f], %s}]
                """.formatted(NODE, graceSeconds, probes));
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pod/jumpy")
                .ok();
    }

    private static int restarts() {
        return Lab.API
                .pods()
                .inNamespace(TestApp.NAMESPACE)
                .withName("jumpy")
                .get()
                .getStatus()
                .getContainerStatuses()
                .getFirst()
                .getRestartCount();
    }

    @Test
    @Tag("gate")
    void aStrictPodIsRestartedOnlyIfThatIsAccepted(@TempDir Path folder) throws IOException {
        start(STRICT, 1);

        Pressure refused = Pressure.start(NODE, "fillPercent: 100, duration: 5s");
        refused.assertRefused(Reason.WouldRestart, "shop/jumpy", "longest safe duration is 1s", "spec.acceptRestarts");
        ExperimentStatus<?> safe =
                Pressure.start(NODE, "fillPercent: 100, duration: 1s").awaitVerdict(Verdict.Failed);
        assertThat(safe.collateral().checkedNodes()).containsExactly(NODE);
        assertThat(safe.collateral().restarted()).isEmpty();
        assertThat(restarts()).isZero();

        Pressure accepted = Pressure.start(NODE, "fillPercent: 100, duration: 5s, acceptRestarts: true");
        ExperimentStatus<?> status = accepted.awaitVerdict(Verdict.Failed);
        assertThat(status.collateral().restarted())
                .containsExactly(new Collateral.Affected(NODE, "shop/jumpy", "main", null));
        assertThat(status.summary()).contains("Restarted during the fault: shop/jumpy");
        assertThat(restarts()).isOne();
        Path report = folder.resolve("report.html");
        Plugin.exits(0, "report %s -o %s".formatted(accepted.name(), report));
        assertThat(Files.readString(report)).contains("Restarted during the fault: shop/jumpy");
        // Application teams may list these.
        assertThat(Lab.kubectl("get", "noderuns", "-o", "yaml").ok())
                .contains(accepted.name())
                .doesNotContain("jumpy");
    }

    @Test
    void aRestartThatShowsLateAndAPodThatIsReadyAgainAreReported() {
        start(STRICT + ", readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 1}", 15);

        Pressure pressure = Pressure.start(NODE, "fillPercent: 100, duration: 5s, acceptRestarts: true");

        Collateral collateral = pressure.awaitVerdict(Verdict.Failed).collateral();
        assertThat(collateral.restarted()).extracting(Collateral.Affected::pod).containsExactly("shop/jumpy");
        assertThat(collateral.unready()).extracting(Collateral.Affected::pod).containsExactly("shop/jumpy");
        assertThat(pressure.condition(ConditionType.Recovered).message()).contains("shop/jumpy");
    }

    @Test
    void aDryRunIsRefusedAlikeAndAnExecProbeCounts() {
        start("livenessProbe: {exec: {command: [/bin/sleep, '0']}}", 1);

        Pressure refused = Pressure.start(NODE, "fillPercent: 100, duration: 30s, dryRun: true");
        refused.assertRefused(Reason.WouldRestart, "shop/jumpy", "--duration 18s");
        assertThat(refused.status().nodes().getFirst().podsAtRisk()).containsExactly("shop/jumpy");
        assertThat(Pressure.start(NODE, "fillPercent: 100, duration: 30s, dryRun: true, acceptRestarts: true")
                        .awaitResult(Verdict.Planned)
                        .podsAtRisk())
                .containsExactly("shop/jumpy");
        assertThat(Pressure.start(NODE, "fillPercent: 80, duration: 30s, dryRun: true")
                        .awaitResult(Verdict.Planned)
                        .podsAtRisk())
                .isEmpty();

        String minute = "dryRun: true, recoverWithin: 30s, maxOutage: 1m";
        Flush.start(NODE, FlushKind.Rules, minute)
                .assertRefused(Reason.WouldRestart, "shop/jumpy", "--max-outage 17s --recover-within 16.5s");
        Flush.start(NODE, FlushKind.Rules, "dryRun: true, recoverWithin: 16.5s, maxOutage: 17s")
                .awaitVerdict(Verdict.Planned);
        Flush.start(NODE, FlushKind.Service, minute).awaitVerdict(Verdict.Planned);
    }

    @Test
    void aProbeThatIsFailingAlreadyIsSeen() {
        start("livenessProbe: {tcpSocket: {port: 81}, periodSeconds: 5, failureThreshold: 100}", 1);
        Lab.eventually(() -> assertThat(Lab.kubectl("-n", TestApp.NAMESPACE, "describe", "pod/jumpy")
                        .ok())
                .contains("Liveness probe failed"));

        Pressure.start(NODE, "fillPercent: 100, duration: 2s")
                .assertRefused(Reason.WouldRestart, "failing already", "shop/jumpy");
    }

    @Test
    void aPartialFillEndsInTimeIfRealTrafficTakesTheRest() {
        start(STRICT, 1);
        Pressure pressure =
                Pressure.start(NODE, "fillPercent: 94, duration: 1m").awaitLevel(NODE, 94);

        Lab.shell(
                NODE,
                "seq %d | sed 's/.*/-I -p udp -s 203.0.113.1 -d 203.0.113.2 --sport & --dport 9 -t 60 -u SEEN_REPLY,ASSURED/' | conntrack --load-file -"
                        .formatted(Pressure.limit() * 7 / 100));
        try {
            assertThat(pressure.awaitVerdict(Verdict.Aborted).summary()).contains("Ended early", "shop/jumpy");
            assertThat(restarts()).isZero();
        } finally {
            Lab.shell(NODE, "conntrack -D -s 203.0.113.1 >/dev/null").ok();
        }
    }

    @Test
    void aPauseThreatensOnlyKubeProxysOwnPod() {
        start(STRICT, 1);
        Outage pause = new Outage(Lab.IPTABLES, "action: Pause, duration: 1m, dryRun: true").apply();
        pause.awaitVerdict(Verdict.Planned);

        assertThat(Lab.kubectl(
                                "-n",
                                "kube-system",
                                "get",
                                "pods",
                                "-l",
                                "k8s-app=kube-proxy",
                                "-o",
                                "jsonpath={..containerID}")
                        .ok())
                .contains("//"
                        + pause.runs()
                                .getFirst()
                                .getStatus()
                                .restarts()
                                .exposure()
                                .proxyContainer());
        new Outage(NODE, "action: Pause, duration: 1m, dryRun: true").apply().awaitVerdict(Verdict.Planned);
    }

    /**
     * The lab has no Calico. A script with Felix's name stands in, which also exits once both of kube-proxy's tables
     * are gone.
     */
    @Test
    void aFlushThatWouldRestartFelixIsRefusedOrNamesIt() {
        String dual = Services.dualStackEcho();
        Lab.lab(
                        "exec",
                        NODE,
                        "--",
                        "bash",
                        "-c",
                        "(exec -a calico-felix bash -c 'while [[ $(nft list tables) == *kube-proxy* ]] && ((SECONDS < 120)); do sleep 0.2; done') </dev/null &>/dev/null &")
                .ok();

        Flush.start(NODE, FlushKind.Everything, Flush.SHORT, dual)
                .assertRefused(Reason.WouldRestart, "Calico's Felix", "No duration is safe");
        assertThat(Flush.start(NODE, FlushKind.Rules, Flush.SHORT, dual)
                        .awaitVerdict(Verdict.Failed)
                        .collateral()
                        .restarted())
                .isEmpty();
        assertThat(Flush.start(NODE, FlushKind.Everything, Flush.SHORT)
                        .awaitVerdict(Verdict.Failed)
                        .collateral()
                        .restarted())
                .isEmpty();
        assertThat(Flush.start(NODE, FlushKind.Everything, Flush.SHORT, dual, "acceptRestarts: true")
                        .awaitVerdict(Verdict.Failed)
                        .collateral()
                        .restarted())
                .containsExactly(new Collateral.Affected(NODE, null, null, "Calico's Felix"));
    }
}
