package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.nftables.NftablesMode;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WriterAttributionTest {
    private static final ProxyMode PROXY = new NftablesMode(null);

    private static RuleWriteLog.Write write(String command, Integer parent) {
        return new RuleWriteLog.Write(0, command, 7, parent, "sh", "0::/system.slice/firewalld.service\n");
    }

    @Test
    void namesTheWriterWithItsParentAndUnit() {
        assertThat(WriterAttribution.of(PROXY, true, List.of(write("nft", 5)), true))
                .isEqualTo(new Writer("nft", 7, "sh", 5, null, "firewalld.service", null));
    }

    @Test
    void aToolThatMayBeKubeProxysIsNamedOnlyIfKubeProxyWasIdle() {
        assertThat(WriterAttribution.of(PROXY, true, List.of(write("nft", null)), true)
                        .command())
                .isEqualTo("unknown");
        assertThat(WriterAttribution.of(PROXY, true, List.of(write("nft", null)), false)
                        .command())
                .isEqualTo("nft");
    }

    @Test
    void aFirewallsToolsForTheTwoFamiliesAreOneWriter() {
        assertThat(WriterAttribution.of(
                                PROXY, true, List.of(write("iptables-restor", 5), write("ip6tables-resto", 6)), false)
                        .command())
                .isEqualTo("iptables-restor");
    }

    @Test
    void doesNotChooseAmongSeveralOrInventOne() {
        assertThat(WriterAttribution.of(PROXY, true, List.of(write("nft", 5), write("iptables", 6)), false)
                        .whyUnknown())
                .contains("several", "iptables");
        assertThat(WriterAttribution.of(PROXY, true, List.of(write("nft", null), write("iptables", null)), false)
                        .whyUnknown())
                .contains("several");
        assertThat(WriterAttribution.of(PROXY, true, List.of(), false).whyUnknown())
                .contains("no notification");
    }

    @Test
    void countsTheWritersThatItDoesNotName() {
        List<RuleWriteLog.Write> writes = Stream.of("a", "b", "c", "d", "e", "f", "g", "h")
                .map(name -> write(name, null))
                .toList();

        assertThat(WriterAttribution.of(PROXY, true, writes, false).whyUnknown())
                .endsWith("f (pid 7) and 2 more");
    }
}
