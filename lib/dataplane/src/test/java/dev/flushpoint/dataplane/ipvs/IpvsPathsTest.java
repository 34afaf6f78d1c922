package dev.flushpoint.dataplane.ipvs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RulePath;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A NodePort's masquerade is decided by an ipset, whose name and entries differ by protocol and family. */
class IpvsPathsTest {
    @ParameterizedTest
    @CsvSource({
        "IPv4, 198.18.0.13, 198.18.213.2, 30900, Nobody",
        "IPv6, 2001:2::13, 2001:2:0:113::2, 30900, Nobody",
        "IPv4, 198.18.0.13, 198.18.213.2, 30901, Everyone",
        "IPv6, 2001:2::13, 2001:2:0:113::2, 30901, Everyone"
    })
    void anSctpNodePortWithALocalPolicyKeepsTheClientsAddress(
            IpFamily family, String node, String backend, String port, RulePath.Masquerade expected) {
        String sets = Captured.text("ipvs-sctp-ipsets.txt");
        String rules = Captured.text(family == IpFamily.IPv4 ? "ipvs-sctp-ipv4.txt" : "ipvs-sctp-ipv6.txt");
        VirtualServer server = new VirtualServer(
                Frontend.parse(family, "sctp", node, port),
                "rr",
                0,
                0,
                0,
                List.of(new VirtualServer.RealServer(InetAddress.ofLiteral(backend), 8080, 0, 1, 0, 0)));

        RulePath path = new IpvsSnapshot(
                        new Ipvs(new Iptables(null, family, Iptables.Backend.nft)),
                        new Ipvs.State(List.of(server), Set.of(), IpSets.parse(sets), rules))
                .trace(
                        Frontend.parse(family, "sctp", null, port),
                        new ProxySettings(
                                34, ProxySettings.Mode.ipvs, true, false, null, List.of(), Set.of(server.address())));

        assertThat(path.shares().values()).containsExactly(1.0);
        assertThat(path.masquerade()).isEqualTo(expected);
    }
}
