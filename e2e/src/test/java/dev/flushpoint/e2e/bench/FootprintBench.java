package dev.flushpoint.e2e.bench;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FootprintBench {
    private static final Duration WINDOW = Duration.ofMinutes(2);

    @Test
    void idleAndAfterAnExperiment() {
        idle();
        for (String node : Lab.WORKERS) {
            Flush.start(node, FlushKind.Rules, Flush.SHORT).awaitVerdict(Verdict.Failed);
            Lab.sleep(Duration.ofMinutes(1));
            Figures.print("A minute after a flush on %s: %s", node, memory(node));
        }
        watches();
    }

    /** Counts what goes when the agents do. */
    private static void watches() {
        int agents = Lab.pods("agent").size();
        double withAgents = openWatches();
        Lab.kubectl("-n", Lab.NAMESPACE, "delete", "daemonset/flushpoint-agent", "--cascade=foreground")
                .ok();
        Lab.sleep(Duration.ofSeconds(2));
        Figures.print(
                "An idle agent holds %.1f watches; the cluster has %.0f of those kinds without agents",
                (withAgents - openWatches()) / agents, openWatches());
    }

    private static double openWatches() {
        return Figures.metric(
                Lab.kubectl("get", "--raw", "/metrics").ok(),
                "apiserver_longrunning_requests.*resource=.(services|endpointslices|node(run|inspection|dataplane)s).*WATCH.*");
    }

    private static void idle() {
        Lab.WORKERS.forEach(node -> new Watch(node).awaitInSync());
        Lab.sleep(Duration.ofSeconds(30));
        Map<List<String>, Double> before = Lab.WORKERS.stream()
                .flatMap(node -> Stream.of(List.of(node, Lab.AGENT), List.of(node, Lab.KUBE_PROXY)))
                .collect(Collectors.toMap(
                        process -> process, process -> Figures.cpuSeconds(process.getFirst(), process.getLast())));
        Lab.sleep(WINDOW);
        for (String node : Lab.WORKERS) {
            ToDoubleFunction<String> share = process ->
                    (Figures.cpuSeconds(node, process) - before.get(List.of(node, process))) * 100 / WINDOW.toSeconds();
            Figures.print(
                    "Idle on %s: %s; agent %.2f%% of a core (target: 0.5), kube-proxy %.2f%%",
                    node, memory(node), share.applyAsDouble(Lab.AGENT), share.applyAsDouble(Lab.KUBE_PROXY));
        }
    }

    private static String memory(String node) {
        long agent = Figures.residentMebibytes(node, Lab.AGENT);
        long proxy = Figures.residentMebibytes(node, Lab.KUBE_PROXY);
        return "agent %d MiB, kube-proxy %d MiB, %.2f times as much (target: 1.6)"
                .formatted(agent, proxy, (double) agent / proxy);
    }
}
