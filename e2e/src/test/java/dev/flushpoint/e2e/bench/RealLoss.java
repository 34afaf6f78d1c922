package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RepairTimer;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Removes rules on the node of {@link ManyServices} with the node's own tools, and times the agent's answer.
 *
 * @param commandMillis how long the flush itself ran. The other times count from its end.
 */
record RealLoss(long commandMillis, long inUseMillis, long allMillis) {
    private static final String NODE = Lab.NFTABLES;
    private static final Duration LONGEST = Duration.ofMinutes(5);

    static RealLoss flush(String mode, int services, boolean apiStalled) {
        Supplier<RepairTimer> flush = RepairTimer.prepare(NODE, ManyServices.flushCommand(mode), LONGEST);
        RepairTimer timer = !apiStalled
                ? flush.get()
                : Lab.whileApiIsStalled(() -> {
                    Lab.sleep(Duration.ofSeconds(3));
                    RepairTimer result = flush.get();
                    Lab.sleep(Duration.ofSeconds(5));
                    return result;
                });
        Instant flushed = timer.start().plusMillis(timer.commandMillis());
        Instant repaired = await().pollInterval(Duration.ofSeconds(3))
                .atMost(LONGEST)
                .until(() -> firstRepairAfter(flushed), Instant.MAX::isAfter);
        String dump = mode.equals("iptables") ? "iptables-save -t nat" : "nft list table ip kube-proxy";
        assertThat(Integer.parseInt(Lab.shell(NODE, dump + " | grep -cE '(dnat to|--to-destination) '")
                        .ok()
                        .strip()))
                .as("the backends that have their rule again, of four in each Service that never move")
                .isGreaterThan(4 * services);
        return new RealLoss(
                timer.commandMillis(),
                timer.downMillis().orElseThrow() - timer.commandMillis(),
                Duration.between(flushed, repaired).toMillis());
    }

    private static Instant firstRepairAfter(Instant time) {
        return Lab.API
                .pods()
                .resource(Lab.agent(NODE))
                .getLog()
                .lines()
                .filter(line -> line.contains("The repair has ended"))
                .map(line -> Instant.parse(line.substring(0, line.indexOf(' '))))
                .filter(time::isBefore)
                .findFirst()
                .orElse(Instant.MAX);
    }

    /**
     * From the end of the command that deletes one backend's DNAT, until a watch delivers an incident that names it.
     */
    static long millisToNameADeletedRule(String mode, int service) {
        String backend = ManyServices.firstEndpoint(service) + ":8080";
        // While kube-proxy keeps writing, nft takes minutes to list the whole table.
        String rule = Lab.shell(
                        NODE,
                        mode.equals("iptables")
                                ? "iptables-save -t nat | sed -n 's/^-A \\(KUBE-SEP-[^ ]*\\) .* %s$/iptables -t nat -D \\1 2/p'"
                                        .formatted(backend)
                                : "chain=$(nft list chains ip | grep -o 'endpoint-[^ ]*__%s'); nft -a list chain ip kube-proxy $chain | awk -v chain=$chain '/ dnat to / { print \"nft delete rule ip kube-proxy\", chain, \"handle\", $NF }'"
                                        .formatted(backend.replace(':', '/')))
                .ok()
                .strip();
        Instant start = Instant.now();
        CompletableFuture<Instant> named = Lab.API
                .resources(NodeDataplane.class)
                .withName(NODE)
                .informOnCondition(found -> found.stream()
                        .flatMap(dataplane -> dataplane.getStatus().incidents().stream())
                        .anyMatch(
                                incident -> Instant.parse(incident.startedAt()).isAfter(start)
                                        && incident.message().contains(backend)))
                .thenApply(_ -> Instant.now());
        Lab.sleep(Duration.ofSeconds(2));
        long deleted =
                Long.parseLong(Lab.shell(NODE, rule + " && date +%s%3N").ok().strip());
        return named.orTimeout(LONGEST.toSeconds(), TimeUnit.SECONDS).join().toEpochMilli() - deleted;
    }
}
