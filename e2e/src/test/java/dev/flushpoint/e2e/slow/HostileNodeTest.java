package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Run;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A node that gets in the agent's way. */
@ExtendWith(CleanNodes.class)
class HostileNodeTest {
    @Test
    void aRestoreThatTheXtablesLockHoldsUpIsLoudAndKeepsItsSlot() throws IOException {
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Service, Flush.SHORT).awaitInjected();
        Process holder = new ProcessBuilder(
                        Lab.lineOn(Lab.NFTABLES, "flock", "/run/xtables.lock", "timeout", "120", "cat"))
                .start();
        Flush next = Flush.start(Lab.IPTABLES, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s");
        try {
            assertThat(flush.awaitComplete().verdict()).isEqualTo(Verdict.Error);
            assertThat(flush.condition(ConditionType.Restored))
                    .matches(restored -> restored.status() == Condition.Status.False
                            && restored.reason().equals("RestoreFailed"))
                    .matches(restored -> restored.message().contains("xtables lock")
                            && restored.message().contains("runbook"));
            Lab.eventually(() -> {
                assertThat(Lab.get(Lab.pods("operator").getFirst(), "/metrics"))
                        .contains("flushpoint_nodes_unrestored 1.0");
                assertThat(Lab.kubectl("describe", "node", Lab.NFTABLES).ok())
                        .containsPattern("RestoreFailed.*" + flush.name());
                assertThat(next.status().summary()).contains("Queued", "has not restored it");
            });
        } finally {
            holder.getOutputStream().close();
        }
        next.awaitVerdict(Verdict.Failed);
        assertThat(flush.condition(ConditionType.Restored).status()).isEqualTo(Condition.Status.True);
    }

    @Test
    void aKubeProxyThatIsSlowToAnswerDoesNotEndTheRun() throws InterruptedException {
        Flush flush = Flush.of(
                        "nodes: {names: [%s]}, flush: Service, baseline: 2s, %s".formatted(Lab.NFTABLES, Flush.SHORT))
                .apply();
        Lab.kubectl("wait", "--for=condition=Accepted", flush.reference(), "--timeout=60s")
                .ok();
        Lab.signal(Lab.NFTABLES, "STOP", Lab.KUBE_PROXY);
        try {
            // Well past the baseline's end, when the agent asks for the metrics.
            Thread.sleep(Duration.ofSeconds(6));
        } finally {
            Lab.signal(Lab.NFTABLES, "CONT", Lab.KUBE_PROXY);
        }
        flush.awaitVerdict(Verdict.Failed);
    }

    @Test
    void nothingIsInjectedWhenTheJournalsDiskIsFull() {
        Lab.shell(
                        Lab.IPTABLES,
                        "mount -t tmpfs -o size=16k full /run/flushpoint; cat /dev/zero >/run/flushpoint/ballast || true")
                .ok();
        try {
            Lab.deleteAgent(Lab.IPTABLES);
            Lab.awaitProduct();
            for (Run<?, ?> run : List.of(
                    Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT),
                    Pressure.start(Lab.IPTABLES, "fillPercent: 100, duration: 1s"))) {
                assertThat(run.awaitVerdict(Verdict.Refused).summary())
                        .contains("No space left", "nothing was injected");
                assertThat(run.condition(ConditionType.Injected))
                        .extracting(Condition::status, Condition::reason)
                        .containsExactly(Condition.Status.False, "JournalUnwritable");
            }
        } finally {
            Lab.on(Lab.IPTABLES, "umount", "--lazy", "/run/flushpoint").ok();
            Lab.deleteAgent(Lab.IPTABLES);
            Lab.awaitProduct();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"Rules", "Pressure"})
    void aNodeThatIsDeletedIsStillRestored(CrashCase.Fault fault) {
        Run<?, ?> run = fault.on(Lab.IPTABLES);
        NodeBaseline baseline = new NodeBaseline(Lab.IPTABLES, run, Duration.ofSeconds(4));
        run.apply();
        run.awaitInjected();
        baseline.startClock();
        Lab.kubectl("delete", "node", Lab.IPTABLES).ok();
        try {
            baseline.awaitClean();
            // The operator gives the run up when it sees that the Node is gone.
            assertThat(run.awaitComplete().verdict()).isEqualTo(Verdict.Error);
            Lab.kubectl("delete", run.reference(), "--timeout=30s").ok();
            Lab.eventually(
                    () -> assertThat(Lab.kubectl("get", "nodedataplanes").ok()).doesNotContain(Lab.IPTABLES));
        } finally {
            // kubelet registers its Node only when it starts.
            Lab.signal(Lab.IPTABLES, "KILL", "^kubelet ");
            Lab.eventually(() -> Lab.kubectl("label", "node", Lab.IPTABLES, Names.ALLOW_FAULTS + "=true")
                    .ok());
            Lab.kubectl("wait", "--for=condition=Ready", "node/" + Lab.IPTABLES).ok();
            Lab.eventually(() -> Lab.on(Lab.IPTABLES, "curl", "--silent", "--fail", "http://127.0.0.1:10256/healthz")
                    .ok());
            Lab.awaitProduct();
        }
    }

    /**
     * It is root, on the host's network, under kube-proxy's name and port and with its very answers. It lacks only
     * CAP_NET_ADMIN.
     */
    @Test
    void anUnprivilegedPodIsNotTakenForKubeProxy() {
        Lab.shell(Lab.NFTABLES, """
                mkdir -p /run/impostor && cd /run/impostor
                cp "$(find "$FLUSHPOINT_CACHE/runtime" -type f -path '*/bin/busybox')" sh && cp sh kube-proxy
                for page in proxyMode configz metrics; do curl --silent --fail -O "http://127.0.0.1:10249/$page"; done
                """).ok();
        Lab.runProxy("--mode", "none");
        Lab.apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: impostor, namespace: flushpoint, labels: {k8s-app: kube-proxy}}
                spec:
                  nodeName: %s
                  hostNetwork: true
                  terminationGracePeriodSeconds: 1
                  volumes: [{name: files, hostPath: {path: /run/impostor}}]
                  containers:
                  - name: kube-proxy
                    image: flushpoint.test/pause:lab
                    command: [/files/sh, -c, "exec -a httpd /files/kube-proxy -f -p 127.0.0.1:10249 -h /files"]
                    volumeMounts: [{name: files, mountPath: /files}]
                """.formatted(Lab.NFTABLES)).ok();
        try {
            Lab.eventually(() -> assertThat(Lab.on(Lab.NFTABLES, "curl", "--silent", "http://127.0.0.1:10249/proxyMode")
                            .output())
                    .isEqualTo("nftables"));
            Lab.on(Lab.NFTABLES, "pgrep", "--exact", "kube-proxy").ok();
            Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules);
            flush.assertRefused(Reason.NoKubeProxy, "No kube-proxy was found");
            assertThat(flush.status().summary()).doesNotContain("was asked");
        } finally {
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "pod", "impostor").ok();
            Lab.runProxy();
        }
    }
}
