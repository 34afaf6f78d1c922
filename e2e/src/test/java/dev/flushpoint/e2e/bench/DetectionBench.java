package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RepairTimer;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class DetectionBench {
    private static final int ROUNDS = 10;
    private static final Duration TIMEOUT = Duration.ofSeconds(15);

    /** Past the repair's back-off, and its resync. */
    private static final Duration BETWEEN = Duration.ofSeconds(6);

    private static final Map<String, String> ANNOUNCED =
            new TreeMap<>(Map.of("control", "iptables -t nat -F", Lab.NFTABLES, "nft flush table ip kube-proxy"));

    @Test
    void detectionAndRepair() {
        ANNOUNCED.forEach((node, command) -> {
            Figures.print(
                    "'%s', with kube-proxy alone: %s",
                    command,
                    RepairTimer.run(node, command, TIMEOUT)
                            .downMillis()
                            .map("back after %d ms"::formatted)
                            .orElse("not back after three sync periods"));
            Lab.lab("proxy", node).ok();
        });
        Lab.upgrade("watch.repair=true");
        measure(ANNOUNCED, 250, "1000");
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");
        Lab.eventually(() -> assertThat(new Watch(Lab.NFTABLES).status().proxy())
                .extracting(ProxyInfo::backend)
                .isEqualTo(ProxyInfo.Backend.legacy));
        measure(Map.of(Lab.NFTABLES, "iptables-legacy -t nat -F"), 3_000, "none");
    }

    private static void measure(Map<String, String> commands, int target, String trafficTarget) {
        Map<String, List<Long>> seen = new HashMap<>();
        Map<String, List<Long>> back = new HashMap<>();
        for (int round = 0; round < ROUNDS; round++) {
            commands.forEach((node, command) -> {
                Watch watch = new Watch(node).awaitInSync();
                Lab.sleep(BETWEEN.dividedBy(commands.size()));
                RepairTimer loss = RepairTimer.run(node, command, TIMEOUT);
                seen.computeIfAbsent(node, _ -> new ArrayList<>())
                        .add(Duration.between(
                                        loss.start(),
                                        Instant.parse(watch.ended(loss.start()).startedAt()))
                                .toMillis());
                back.computeIfAbsent(node, _ -> new ArrayList<>())
                        .add(loss.downMillis().orElseThrow());
            });
        }
        commands.forEach((node, command) -> Figures.print(
                "'%s', with the repair on: detected after %d ms (target: %d), traffic back after %d ms (target: %s)",
                command, Figures.median(seen.get(node)), target, Figures.median(back.get(node)), trafficTarget));
    }
}
