package dev.flushpoint.e2e.bench;

import dev.flushpoint.e2e.apiserver.SimulatedCluster;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Plugin;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The audit among simulated nodes, on the API-server tier, at two sizes. */
class AuditBench {
    @RegisterExtension
    static final BeforeAllCallback CLUSTER = new SimulatedCluster()::beforeAll;

    private final SimulatedNodes nodes = new SimulatedNodes();

    @Test
    void itGrowsWithTheClusterAndFitsOnAScreen() {
        nodes.growTo(100);
        ManyServices.add(0, 500);
        measure("500 Services and 100 nodes");
        nodes.growTo(1_000);
        ManyServices.add(500, 4_500);
        measure("5,000 Services and 1,000 nodes (target: 11 times the first)");
    }

    private static void measure(String size) {
        long millis = Figures.median(3, () -> Figures.millis(() -> Plugin.exits(1, "audit")));
        List<String> lines = Command.run(
                        List.of("/usr/bin/time", "--quiet", "--format=%M", "kubectl", "flushpoint", "audit"), "")
                .output()
                .lines()
                .toList();
        Figures.print(
                "An audit of %s: %d ms, %d MiB, %d lines",
                size, millis, Long.parseLong(lines.getLast()) / 1024, lines.size() - 1);
    }
}
