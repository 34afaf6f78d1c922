package dev.flushpoint.e2e.bench;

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
    void idle() {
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
                    "Idle on %s: agent %d MiB (target: 110), kube-proxy %d MiB; agent %.2f%% of a core (target: 0.5), kube-proxy %.2f%%",
                    node,
                    Figures.residentMebibytes(node, Lab.AGENT),
                    Figures.residentMebibytes(node, Lab.KUBE_PROXY),
                    share.applyAsDouble(Lab.AGENT),
                    share.applyAsDouble(Lab.KUBE_PROXY));
        }
    }
}
