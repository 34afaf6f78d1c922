package dev.flushpoint.cli.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.results.Install;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AuditTest {
    private static final String HEALTHY =
            "conditions: [{type: RulesInSync, status: 'True', reason: InSync}]\nconntrack: {entries: 100, limit: 262144}\nfullSyncMillis: 40\n";

    private static Audit audit(
            String version, ProxyInfo.Mode mode, String status, Map<String, List<DiagnosisStatus.Found>> findings) {
        DataplaneStatus read = new KubernetesSerialization().unmarshal(status, DataplaneStatus.class);
        ClusterState.NodeState node = new ClusterState.NodeState(
                "one", false, new ProxyInfo(mode, null, version, "30s", ProxyInfo.Source.configz), read);
        return Audit.of(new ClusterState(
                List.of(node),
                Optional.of(new Install("sre", false))
                        .filter(_ -> !read.conditions().isEmpty()),
                findings,
                10,
                List.of(),
                Instant.parse("2026-01-31T00:00:00Z")));
    }

    @ParameterizedTest
    @CsvSource({"1.34.3, iptables, for up to 2h", "1.32.0, nftables, until kube-proxy is restarted"})
    void aFlushThatStaysIsHigh(String version, ProxyInfo.Mode mode, String exposure) {
        Audit audit = audit(version, mode, HEALTHY, Map.of());
        assertThat(audit.exit()).isEqualTo(ExitCode.FAILED);
        assertThat(audit.risks())
                .singleElement()
                .asString()
                .contains(exposure, "kubectl -n sre set env", "kubectl label node one", "flush one --test-repair");
    }

    @Test
    void theRepairOrAPeriodicSyncRemovesIt() {
        assertThat(audit("1.34.3", ProxyInfo.Mode.iptables, HEALTHY + "automaticRepair: true", Map.of())
                        .exit())
                .isEqualTo(ExitCode.GOOD);
        assertThat(audit("1.33.4", ProxyInfo.Mode.ipvs, HEALTHY, Map.of()).risks())
                .extracting(Risk::code)
                .containsExactly("IpvsDeprecated");
    }

    @Test
    void withNothingInstalledItIsNotGreen() {
        assertThat(audit("1.34.3", ProxyInfo.Mode.iptables, "incidents: []", Map.of())
                        .risks()
                        .getFirst()
                        .change())
                .contains("Install", "watch.repair=true");
        assertThat(audit("1.30.0", ProxyInfo.Mode.nftables, "incidents: []", Map.of())
                        .exit())
                .isEqualTo(ExitCode.OTHER);
    }

    @Test
    void conntracksPeakGetsALimitAndItsCost() {
        String status = HEALTHY.replace(
                        "limit: 262144",
                        "limit: 262144, week: [{peakAt: '2026-01-27T10:00:00Z', peakEntries: 186000, growthPerSecond: 5000}]")
                + "automaticRepair: true";
        assertThat(audit("1.34.3", ProxyInfo.Mode.nftables, status, Map.of()).risks())
                .singleElement()
                .asString()
                .contains(
                        "MEDIUM",
                        "peaked at 70%",
                        "fill in 15s",
                        "--conntrack-min=524288",
                        "200 MiB",
                        "--add-entries 186000");
    }

    @Test
    void manyServicesWithOneFindingAreOneRisk() {
        DiagnosisStatus.Found found =
                new DiagnosisStatus.Found("NoPreStop", Severity.Warning, null, "No hook.", "", "Add one.");
        Map<String, List<DiagnosisStatus.Found>> findings = IntStream.range(0, 500)
                .boxed()
                .collect(Collectors.toMap(index -> "shop/s" + index, _ -> List.of(found)));
        assertThat(audit("1.34.3", ProxyInfo.Mode.iptables, HEALTHY, findings).risks())
                .extracting(Risk::code)
                .containsExactly("UnrepairedFlush", "NoPreStop");
    }
}
