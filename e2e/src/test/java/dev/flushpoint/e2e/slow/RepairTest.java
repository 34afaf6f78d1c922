package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RepairTimer;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The automatic repair. */
@ExtendWith(CleanNodes.class)
class RepairTest {
    @BeforeAll
    static void turnOn() {
        Lab.upgrade("watch.repair=true");
    }

    @AfterAll
    static void turnOff() {
        Lab.upgrade("watch.repair=false");
    }

    @Tag("gate")
    @ParameterizedTest
    @CsvSource({"control, iptables -t nat -F", "worker-nftables, nft flush table ip kube-proxy"})
    void trafficReturnsAfterAFlush(String node, String command) {
        trafficReturnsWithNoExperiment(node, command);
    }

    @ParameterizedTest
    @CsvSource({
        "worker-iptables, iptables -t nat -F KUBE-SERVICES",
        "worker-iptables, iptables -F KUBE-FORWARD",
        "worker-nftables, nft delete table ip kube-proxy"
    })
    void trafficReturnsWithNoExperiment(String node, String command) {
        Watch watch = new Watch(node).awaitInSync();
        Instant start = Instant.now();
        int pid = watch.script(command);

        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
        assertThat(watch.incident(start).describe())
                .contains("(pid %d)".formatted(pid))
                .doesNotContain("restart it");
        assertThat(Services.answers(node, Lab.ECHO)).isTrue();
        Lab.eventually(() -> assertThat(
                        Lab.on(node, "iptables", "-t", "mangle", "-S").ok().contains("KUBE-PROXY-CANARY"))
                .isEqualTo(!node.equals(Lab.NFTABLES)));
        Kernel.settled(node);
    }

    @Test
    void aFlushIsRepairedWhileTheApiIsStalledAndTheAgentsToolsAreKilled() {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Lab.sleep(Duration.ofSeconds(8));
        Instant start = Instant.now();
        String agent = Lab.pid(Lab.NFTABLES, Lab.AGENT);
        Supplier<RepairTimer> flush =
                RepairTimer.prepare(Lab.NFTABLES, "nft flush table ip kube-proxy", Duration.ofSeconds(4));

        RepairTimer timer = Lab.whileApiIsStalled(() -> {
            watch.script("nft delete element ip kube-proxy service-ips '{ 198.19.0.10 . udp . 53 }'");
            CompletableFuture<Command> kills = CompletableFuture.supplyAsync(() -> Lab.shell(
                    Lab.NFTABLES,
                    "while ((SECONDS < 8)); do pkill -KILL --parent %s nft || true; done".formatted(agent)));
            Lab.sleep(Duration.ofSeconds(3));
            RepairTimer result = flush.get();
            kills.join().ok();
            return result;
        });

        assertThat(timer.downMillis())
                .as("the traffic's return during the stall")
                .isPresent();
        assertThat(watch.ended(start).cause()).isEqualTo(Incident.Cause.RulesLost);
        Kernel.settled(Lab.NFTABLES);
    }

    @Test
    void anotherOwnersLostRulesAreNamedAndKeepTheIncidentOpen() {
        String cni = "nft 'table ip calico { chain cali-FORWARD { ip saddr 192.0.2.1 drop; }; }'";
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        watch.script(cni);
        Instant start = Instant.now();
        try {
            watch.script("nft 'flush table ip calico; flush table ip kube-proxy'");

            assertThat(watch.incident(start).otherOwners()).containsExactly("Calico, the CNI");
            Lab.sleep(Duration.ofSeconds(12));
            assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isTrue();
            assertThat(watch.await(ConditionType.RulesInSync, "RulesLost").message())
                    .contains("not enforced", "Calico's Felix on that node, and restart it");

            watch.script(cni);
            assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.PartlyRepaired);
        } finally {
            watch.script("nft delete table ip calico");
        }
    }

    /** Only the whole dump brings back one rule of a chain that still has others. */
    @Test
    void oneRuleReturns() {
        Watch watch = new Watch(Lab.IPTABLES).awaitInSync();
        // A Service that has changed lately is given time, in which an earlier repair's resync would get there first.
        Lab.sleep(Duration.ofSeconds(8));
        Instant start = Instant.now();
        watch.script(
                "iptables -t nat -S KUBE-SERVICES | grep 'flushpoint-echo:http cluster' | sed 's/^-A/-D/' | xargs iptables -t nat");
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
        assertThat(Services.answers(Lab.IPTABLES, Lab.ECHO)).isTrue();
    }

    @Test
    void aWriterThatKeepsComingBackIsLoud() {
        Watch watch = new Watch("control").awaitInSync();
        for (int round = 0; round < 3; round++) {
            Instant start = Instant.now();
            watch.script("iptables -t nat -F");
            watch.ended(start);
        }
        assertThat(watch.await(ConditionType.RulesStable, "RepeatedLoss").message())
                .contains("The writer was iptables");
    }

    @Test
    void itStandsAsideUnlessTheExperimentTestsIt() {
        assertThat(Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT)
                        .awaitResult(Verdict.Failed)
                        .recoveryTrigger())
                .isEqualTo(RecoveryTrigger.Deadline);
        assertThat(Flush.start(Lab.NFTABLES, FlushKind.Rules, "testRepair: true")
                        .awaitResult(Verdict.Passed))
                .extracting(FlushResult::recoveredBy, FlushResult::recoveryTrigger)
                .containsExactly(RecoveredBy.Agent, RecoveryTrigger.AutoRepair);
    }

    @Test
    void aRealFlushDuringAnExperimentIsRepairedAtOnce() {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 20s, maxOutage: 25s")
                .awaitInjected();
        Instant start = Instant.now();
        watch.script("nft flush table ip kube-proxy");
        flush.awaitVerdict(Verdict.Inconclusive);
        Lab.eventually(() -> assertThat(watch.since(start))
                .filteredOn(incident -> incident.experiment() == null)
                .extracting(Incident::endedBy)
                .containsExactly(Incident.EndedBy.Repair));
    }

    @Test
    void nodesThatLoseTheirRulesTogetherShareOneChangeOfTheResyncService() {
        Lab.lab("proxy", "control", "--mode", "nftables").ok();
        try {
            List<Watch> nodes = List.of(new Watch("control"), new Watch(Lab.NFTABLES));
            Lab.eventually(() -> assertThat(nodes)
                    .allMatch(node -> node.status().proxy() != null
                            && node.status().proxy().mode() == ProxyInfo.Mode.nftables));
            nodes.forEach(Watch::awaitInSync);
            Lab.sleep(Duration.ofSeconds(8));
            Supplier<Long> changes = () -> Lab.API
                    .discovery()
                    .v1()
                    .endpointSlices()
                    .inNamespace(Lab.NAMESPACE)
                    .withName("flushpoint-resync-ipv4")
                    .get()
                    .getMetadata()
                    .getGeneration();
            long before = changes.get();
            List<Long> fullSyncs = nodes.stream().map(RepairTest::fullSyncs).toList();
            nodes.parallelStream().forEach(node -> node.script("nft flush map ip kube-proxy service-ips"));
            Lab.sleep(Duration.ofSeconds(15));
            assertThat(changes.get() - before)
                    .as("an endpoint added and removed")
                    .isEqualTo(2);
            IntStream.range(0, 2)
                    .forEach(i -> assertThat(fullSyncs(nodes.get(i))).isGreaterThan(fullSyncs.get(i)));
        } finally {
            Lab.lab("proxy", "control").ok();
        }
    }

    private static long fullSyncs(Watch watch) {
        return Long.parseLong(Lab.shell(
                        watch.node(),
                        "curl --silent http://127.0.0.1:10249/metrics | awk '/sync_full_proxy_rules_duration_seconds_count.*IPv4/ {print $2}'")
                .ok()
                .strip());
    }
}
