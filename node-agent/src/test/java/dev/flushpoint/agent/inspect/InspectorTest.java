package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InspectorTest {
    @ParameterizedTest
    @CsvSource({"1500, true", "500, false"})
    void theWarningOfALargeClusterCountsEveryServicesEndpoints(int endpoints, boolean warns) {
        String chains = IntStream.range(0, endpoints)
                .mapToObj(
                        ":KUBE-SEP-%1$d - [0:0]\n-A KUBE-SEP-%1$d -j DNAT --to-destination 198.18.210.9:80\n"
                                ::formatted)
                .collect(Collectors.joining());
        Snapshot rules = new Iptables(null, IpFamily.IPv4, Iptables.Backend.nft)
                .load(Captured.text("iptables-ipv4.txt").replace("*nat\n", "*nat\n" + chains));
        ProxyInfo proxy = new ProxyInfo(
                ProxyInfo.Mode.iptables, ProxyInfo.Backend.nft, "1.34.9", "30s", ProxyInfo.Source.configz);

        assertThat(Inspector.healingBug(proxy, List.of(rules))
                        .filter(why -> why.contains("1000 endpoints"))
                        .isPresent())
                .isEqualTo(warns);
    }
}
