package dev.flushpoint.agent.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.results.healing.ProxyVersion;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DiscoveryTest {
    private static Optional<Duration> period(String configz, ProxyInfo.Mode mode) {
        return ProxyConfig.parse(configz, mode).syncPeriod();
    }

    private static SyncStats stats(String metrics) {
        return SyncStats.parse(metrics.lines());
    }

    @ParameterizedTest
    @CsvSource({"1.25.3, iptables, 5", "1.29.4, iptables, 5", "1.29.4, ipvs, 30", "1.34.3, nftables, 5"})
    void findsThePeriodOfTheModeInForce(String version, ProxyInfo.Mode mode, long seconds) {
        assertThat(period(Captured.text("configz-" + version + ".json"), mode)).contains(Duration.ofSeconds(seconds));
    }

    @Test
    void readsTheShapeOf136() {
        String configz = Captured.text("configz-1.36.2.json");

        assertThat(period(configz, ProxyInfo.Mode.nftables)).contains(Duration.ofSeconds(5));
        assertThat(period(configz, ProxyInfo.Mode.iptables))
                .as("0s is not a period")
                .isEmpty();
        assertThat(ProxyConfig.parse(configz, ProxyInfo.Mode.nftables).nodePortRanges())
                .as("primary")
                .isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"1.25.3", "1.29.4", "1.34.3", "1.36.2"})
    void knowsInWhichFamiliesPodsAreToldApart(String version) {
        String configz = Captured.text("configz-" + version + ".json");
        String onlyIpv4 = configz.replaceFirst("\"?,\"?2001:2:0:100::/56", "");

        assertThat(ProxyConfig.parse(configz, ProxyInfo.Mode.iptables).detectsPods())
                .containsExactlyInAnyOrder(IpFamily.values());
        assertThat(ProxyConfig.parse(onlyIpv4, ProxyInfo.Mode.iptables).detectsPods())
                .containsExactly(IpFamily.IPv4);
    }

    @ParameterizedTest
    @CsvSource({
        "primary, 198.18.0.12, true",
        "198.18.0.12/32, 198.18.0.12, true",
        "198.18.0.8/30, 198.18.0.12, false",
        "198.18.0.8/29, 198.18.0.12, true",
        "198.18.0.12/32, 2001:2::12, true",
        "2001:2:1::/48, 2001:2::12, false"
    })
    void knowsWhereNodePortsAreOpen(String range, String address, boolean open) {
        String configz = Captured.text("configz-1.34.3.json")
                .replace("\"NodePortAddresses\":null", "\"NodePortAddresses\":[\"" + range + "\"]");

        assertThat(ProxyConfig.parse(configz, ProxyInfo.Mode.nftables).opensNodePortsOn(InetAddress.ofLiteral(address)))
                .isEqualTo(open);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1.29.4", "1.34.3"})
    void worksOutTheConntrackLimitThatKubeProxySets(String version) {
        String configz = Captured.text("configz-" + version + ".json");
        ProxyConfig scaling =
                ProxyConfig.parse(configz.replace("\"MaxPerCore\":0", "\"MaxPerCore\":32768"), ProxyInfo.Mode.iptables);

        assertThat(ProxyConfig.parse(configz, ProxyInfo.Mode.iptables).conntrackLimit(8, 34))
                .isEmpty();
        assertThat(scaling.conntrackLimit(2, 34)).hasValue(131_072);
        assertThat(scaling.conntrackLimit(8, 34)).hasValue(262_144);
        assertThat(scaling.conntrackLimit(64, 35)).hasValue(2_097_152);
        assertThat(scaling.conntrackLimit(64, 36)).hasValue(1_048_576);
    }

    @Property(seed = "1")
    void aConfigzThatIsCutShortIsAnError(@ForAll @IntRange(max = 999) int thousandths) {
        String whole = Captured.text("configz-1.34.3.json").strip();

        assertThatThrownBy(
                        () -> period(whole.substring(0, whole.length() * thousandths / 1000), ProxyInfo.Mode.iptables))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1.25.3", "1.29.4", "1.34.3", "1.36.2"})
    void readsEachVersionsMetrics(String version) {
        SyncStats stats = stats(Captured.text("metrics-" + version + ".txt"));

        assertThat(stats.version().map(ProxyVersion::toString)).contains(version);
        assertThat(stats.fullAttempts()).isBetween(2L, stats.attempts());
        assertThat(stats.fullSyncTime()).isBetween(Duration.ofMillis(10), Duration.ofSeconds(2));
        assertThat(stats.caughtUpWith(stats)).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"1.25.3,", "1.29.4, false", "1.34.3, true"})
    void readsTheIpModeGate(String version, Boolean on) {
        assertThat(stats(Captured.text("metrics-" + version + ".txt")).ipModeGate())
                .isEqualTo(Optional.ofNullable(on));
    }

    @Test
    void aChangeThatWasQueuedAndNeverWrittenShows() {
        String metrics = Captured.text("metrics-1.34.3.txt");
        SyncStats failing =
                stats(metrics.replaceFirst("(last_queued_timestamp_seconds\\{ip_family=\"IPv6\"}) .*", "$1 1.9e+09"));

        assertThat(failing.caughtUpWith(failing)).isFalse();
        assertThat(failing.promptedSince(stats(metrics))).isTrue();
    }

    @Property(seed = "1")
    void linesThatAreNotSamplesChangeNothing(
            @ForAll @StringLength(max = 40) String noise, @ForAll @IntRange(max = 50) int line) {
        List<String> lines =
                new ArrayList<>(Captured.text("metrics-1.34.3.txt").lines().toList());
        SyncStats whole = SyncStats.parse(lines.stream());
        lines.add(line, "kubeproxy_sync_proxy_rules_duration_seconds_count{" + noise + " x");
        assertThat(SyncStats.parse(lines.stream())).isEqualTo(whole);
    }

    @Test
    void otherProgramsMetricsAreNotTakenForKubeProxys() {
        assertThatThrownBy(() -> stats("kubernetes_build_info{git_version=\"v1.34.3\"} 1"))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @ParameterizedTest
    @CsvSource({"v1.31.4+k3s1, 1.31.4", "v1.30.0-minimal-eksbuild.3, 1.30.0", "v0.0.0-master+$Format:%H$,"})
    void dropsAVendorsSuffix(String reported, String version) {
        assertThat(ProxyVersion.parse(reported).map(ProxyVersion::toString).orElse(null))
                .isEqualTo(version);
    }
}
