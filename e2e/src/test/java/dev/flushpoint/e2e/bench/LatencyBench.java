package dev.flushpoint.e2e.bench;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.PartialFailureTest;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith({CleanNodes.class, TestApp.class})
class LatencyBench {
    private static final int ROUNDS = 5;

    @Test
    void injectionAndRepair() {
        for (String node : Lab.WORKERS) {
            List<Long> starts = new ArrayList<>();
            long repair = Figures.median(ROUNDS, () -> {
                Instant applied = Instant.now();
                Flush flush = Flush.of("nodes: {names: [%s]}, flush: Rules, recoverWithin: 200ms, maxOutage: 500ms"
                                .formatted(node))
                        .apply();
                flush.awaitComplete();
                NodeRunStatus run = flush.runs().getFirst().getStatus();
                starts.add(Duration.between(
                                applied,
                                Instant.parse(run.timeline().stream()
                                        .filter(step -> step.kind() == TimelineEvent.Kind.Injected)
                                        .findFirst()
                                        .orElseThrow()
                                        .time()))
                        .minusSeconds(3)
                        .toMillis());
                return run.flush().trials().getFirst().repairMillis();
            });
            Figures.print(
                    "On %s: apply to injection, less the baseline, %d ms (target: 3000); the agent's repair of Rules %d ms (target: 250)",
                    node, Figures.median(starts), repair);
        }
        Lab.runProxy("--mode", "iptables", "--sync-period", "30s");
        Figures.print(
                "kube-proxy's own heal after Everything, at a 30s period and early in it: %d ms",
                Flush.start(Lab.NFTABLES, FlushKind.Everything)
                        .awaitResult(Verdict.Passed)
                        .outageMillis());
    }

    @Test
    void diagnosis() {
        TestApp.app("web", 3);
        Figures.print(
                "A ServiceDiagnosis, from apply to Complete: %d ms (target: 5000)",
                Figures.median(ROUNDS, () -> Figures.millis(() -> Diagnosis.healthy("web"))));
    }

    @Test
    void diagnosisWithATrace() {
        ClientPods.create();
        String from = "from: {pod: %s}".formatted(ClientPods.client(Lab.IPTABLES));
        long healthy = Figures.median(ROUNDS, () -> Figures.millis(() -> Diagnosis.green("far", from)));
        Lab.on(Lab.IPTABLES, "iptables", "-P", "FORWARD", "DROP").ok();
        try {
            Figures.print(
                    "A diagnosis from a pod, with a trace: %d ms (target: 5000); of a healthy Service, with none: %d ms",
                    Figures.median(
                            ROUNDS,
                            () -> Figures.millis(
                                    () -> Diagnosis.broken("far", Hop.Connectivity, "DroppedByChainPolicy", from))),
                    healthy);
        } finally {
            Lab.on(Lab.IPTABLES, "iptables", "-P", "FORWARD", "ACCEPT").ok();
        }
    }

    @Test
    void diagnosisFromAUrl() {
        Lab.lab("ingress").ok();
        try {
            Site.checkout();
            String url = Site.URL + " " + Site.RESOLVE;
            long healthy = Figures.median(ROUNDS, () -> Figures.millis(() -> Site.diagnose(0, url)));
            Lab.on("control", "iptables", "-I", "FORWARD", "-p", "tcp", "--dport", "8080", "-j", "DROP")
                    .ok();
            long traced = Figures.median(ROUNDS, () -> Figures.millis(() -> Site.error("DroppedByRule", url)));
            Figures.print(
                    "The plugin's diagnosis from a URL: %d ms for a healthy site, and %d ms with a trace (target: 10000)",
                    healthy, traced);
        } finally {
            Lab.on("control", "iptables", "-D", "FORWARD", "-p", "tcp", "--dport", "8080", "-j", "DROP");
            Lab.lab("ingress", "down").ok();
        }
    }

    @Test
    void diagnosisOfFortyBackends() {
        PartialFailureTest.web(40, 40);
        Figures.print(
                "A diagnosis of 40 backends from a pod: %d ms (target: 5000)",
                Figures.median(
                        ROUNDS,
                        () -> Figures.millis(() ->
                                Diagnosis.green("web", "from: {pod: %s}".formatted(ClientPods.client(Lab.NFTABLES))))));
    }
}
