package dev.flushpoint.dataplane.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxySettingsTest {
    @ParameterizedTest
    @CsvSource({"nftables, 30, 192.0.2.7", "nftables, 29, 0.0.0.0", "nftables, 31, 0.0.0.0", "iptables, 30, 0.0.0.0"})
    void withNoRangesNodePortsAreOpenEverywhereExceptInOneVersion(ProxySettings.Mode mode, int minor, String open) {
        ProxySettings settings = new ProxySettings(
                minor, mode, true, false, null, List.of(), Set.of(InetAddress.ofLiteral("192.0.2.7")));

        assertThat(settings.nodePortAddresses(IpFamily.IPv4)).containsExactly(List.of(InetAddress.ofLiteral(open)));
    }

    @ParameterizedTest
    @CsvSource({"192.0.2.0/24, false", "198.51.100.0/24, true", "0.0.0.0/0, false", "2001:db8::/32, false", ", false"})
    void onlyARangeOfItsFamilyLeavesOutAnAddress(String range, boolean leftOut) {
        ProxySettings settings = new ProxySettings(
                34, ProxySettings.Mode.iptables, true, false, null, range == null ? null : List.of(range), Set.of());

        assertThat(settings.opensNoNodePortsAt(InetAddress.ofLiteral("192.0.2.7")))
                .isEqualTo(leftOut);
    }
}
