package dev.flushpoint.e2e;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What someone on call does during a real incident, with the plugin. */
@ExtendWith(CleanNodes.class)
class OnCallTest {
    @TempDir
    Path folder;

    private static Map<String, String> unzip(Path file) throws IOException {
        Map<String, String> files = new TreeMap<>();
        try (ZipInputStream archive = new ZipInputStream(Files.newInputStream(file))) {
            for (ZipEntry entry = archive.getNextEntry(); entry != null; entry = archive.getNextEntry()) {
                files.put(entry.getName().replaceFirst("[^/]+/", ""), new String(archive.readAllBytes(), UTF_8));
            }
        }
        return files;
    }

    @Test
    @Tag("gate")
    void aForeignRuleIsSeenSavedAndReported() throws IOException {
        Watch watch = new Watch(Lab.IPTABLES).awaitReachable();
        String rule = "FORWARD -m comment --comment 'vpn password=hunter2' -j DROP";
        int writer = watch.script("iptables -I " + rule);
        int undoer;
        try {
            watch.await(ConditionType.ServicesReachable, "Unreachable");
            assertThat(exits(1, "nodes --unhealthy --mode iptables"))
                    .contains("-j DROP", "Nodes: 2.")
                    .containsPattern("worker-iptables .* Unreachable +\\S+ ago");
            exits(0, "bundle worker-iptables -o " + folder.resolve("bundle.zip"));
        } finally {
            undoer = watch.script("iptables -D " + rule);
        }
        watch.awaitReachable();
        exits(0, "report incident/worker-iptables -o " + folder.resolve("incident.html"));

        assertThat(folder.resolve("incident.html"))
                .content()
                .contains(
                        "chain FORWARD",
                        "iptables (pid %d)".formatted(writer),
                        "changed by iptables (pid %d)".formatted(undoer));
        Map<String, String> bundle = unzip(folder.resolve("bundle.zip"));
        Map.of(
                        "rules/iptables-nft.txt",
                        "vpn password=[removed]",
                        "difference.txt",
                        "0 differences",
                        "network/routes.txt",
                        "default via 198.18.0.1",
                        "network/sysctls.txt",
                        "net.ipv4.ip_forward = 1",
                        "conntrack-census.yaml",
                        "byState",
                        "kube-proxy/config.json",
                        "\"Mode\":\"iptables\"",
                        "kube-proxy/metrics.txt",
                        "kubeproxy_sync",
                        "kube-proxy/log.txt",
                        "Using iptables Proxier",
                        "nodedataplane.yaml",
                        "DroppedByRule",
                        "missing.txt",
                        "Nothing")
                .forEach((name, text) -> assertThat(bundle.get(name)).as(name).contains(text));
        assertThat(String.join("", bundle.values())).doesNotContain("hunter2", "eyJ", "tcp_fastopen_key");
        assertThat(exits(2, "bundle worker-iptables -o " + folder.resolve("bundle.zip")))
                .contains("exists already");
    }

    @Test
    void aFlushIsRepairedOnceOnRequestAndItsDifferenceIsKept() throws IOException {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        assertThat(exits(0, "repair worker-nftables")).contains("nothing was changed");
        Instant start = Instant.now();
        watch.script("nft flush table ip kube-proxy");
        watch.await(ConditionType.RulesInSync, "RulesLost");

        assertThat(exits(0, "repair worker-nftables")).contains("rules match the API");

        assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isTrue();
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
        exits(0, "bundle worker-nftables -o " + folder.resolve("bundle.zip"));
        assertThat(unzip(folder.resolve("bundle.zip"))
                        .get("incidents/" + watch.incident(start).startedAt().replace(":", "") + ".txt"))
                .contains("hook nat prerouting is missing", "kube-system/kube-dns at 198.19.0.10:53/UDP has no rules");

        Supplier<List<String>> repairs = () -> Lab.get(Lab.agent(Lab.NFTABLES), "/metrics")
                .lines()
                .filter(line -> line.startsWith("flushpoint_repairs_total"))
                .toList();
        List<String> before = repairs.get();
        Instant again = Instant.now();
        watch.script("nft flush table ip kube-proxy");
        watch.incident(again);
        assertThat(repairs.get()).as("repairs after a second loss").hasSize(1).isEqualTo(before);
        Lab.runProxy();
    }

    @Test
    void aRepairLeavesAnExperimentAlone() {
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
        assertThat(exits(1, "repair worker-nftables")).contains("An experiment has its fault in place");
        flush.abort();
        flush.awaitVerdict(Verdict.Aborted);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        worker-iptables; iptables -F KUBE-PROXY-FIREWALL; drops clients outside its loadBalancerSourceRanges
        worker-iptables; iptables -t nat -D KUBE-POSTROUTING 3; MASQUERADE rule
        worker-nftables; nft flush map ip kube-proxy firewall-ips; outside its loadBalancerSourceRanges
        worker-nftables; nft flush map ip kube-proxy no-endpoint-nodeports; no rule rejects
        """)
    void aLostOptionIsDriftAndIsRepaired(String node, String command, String difference) {
        Instant before = Instant.now();
        Services.createWithOptions();
        Watch watch = new Watch(node);
        // Past the time in which a difference counts as an update in flight.
        Lab.sleep(Duration.ofSeconds(12));
        assertThat(watch.awaitInSync().since(before)).isEmpty();
        int pid = watch.script(command);

        Incident incident = watch.incident(before);
        assertThat(incident.describe()).contains(difference, "(pid %d)".formatted(pid));
        exits(0, "repair " + node);

        Services.deleteWithOptions();
    }

    @Test
    void aCensusAndADiagnosisReport() {
        assertThat(exits(0, "census worker-iptables")).containsPattern("\\d+ +TCP ESTABLISHED");
        assertThat(exits(2, "census worker-iptable")).contains("there is no node");
        exits(1, "diagnose flushpoint/flushpoint-ecko --report " + folder.resolve("typo.md"));
        assertThat(folder.resolve("typo.md")).content().contains("HopBroken", "Did you mean flushpoint-echo");
    }
}
