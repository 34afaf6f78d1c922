package dev.flushpoint.dataplane.nftables;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.RecordedTools;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.Set;
import java.util.function.Function;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NftablesTest {
    private static final String BEFORE = Captured.text("nftables-ipv4.txt");
    private static final FlushScope CART =
            new FlushScope(FlushScope.Kind.Service, Set.of(Captured.tcp("198.19.0.21", 80)));

    private static String script(String now, Function<Snapshot, RuleChange> edit) {
        RecordedTools tools = new RecordedTools(now);
        return tools.script(edit.apply(new Nftables(tools, IpFamily.IPv4).load(BEFORE)));
    }

    @Test
    void serviceDeletesOnlyItsElementsAndPutsThemBack() {
        assertThat(script(BEFORE, rules -> rules.flush(CART)))
                .isEqualTo("delete element ip kube-proxy service-ips { 198.19.0.21 . tcp . 80 }\n");
        assertThat(script(BEFORE.replaceFirst(".*198.19.0.21 . tcp . 80 : .*\n", ""), rules -> rules.repair(CART)))
                .isEqualTo(
                        "add element ip kube-proxy service-ips { 198.19.0.21 . tcp . 80 : goto service-IJTWSMUZ-shop/cart/tcp/ }\n");
    }

    @Test
    void filterAndHooksFlushOnlyBaseChains() {
        assertThat(script(BEFORE, rules -> rules.flush(FlushScope.of(FlushScope.Kind.Filter)))
                        .lines())
                .hasSize(5)
                .allMatch(line -> line.startsWith("flush chain ip kube-proxy filter-"));
        assertThat(script(BEFORE, rules -> rules.flush(FlushScope.of(FlushScope.Kind.Hooks)))
                        .lines())
                .hasSize(8)
                .allMatch(line -> line.matches("flush chain ip kube-proxy (filter|nat)-.*"));
    }

    @ParameterizedTest
    @EnumSource(FlushScope.Kind.class)
    void aTableThatHasHealedNeedsNoRepair(FlushScope.Kind kind) {
        assertThat(script(BEFORE, rules -> rules.repair(new FlushScope(kind, CART.frontends()))))
                .isEmpty();
    }

    @Test
    void repairLeavesWhatKubeProxyWroteAndRevivesNothingItDropped() {
        String script = script(
                Captured.text("nftables-ipv4-flushed-then-scaled.txt"),
                rules -> rules.repair(FlushScope.of(FlushScope.Kind.Rules)));

        assertThat(script)
                .doesNotContain("198.18.210.60", "shop/cart")
                .contains(
                        "nat-output jump services",
                        "dnat to 198.18.210.50:8080",
                        "reject-chain reject",
                        "!= { 192.0.2.0/24, 198.18.0.0/24 } drop");
    }

    @Test
    void aSharedChainThatNothingLeadsToYetIsRefilled() {
        String unused = BEFORE.replaceAll("(?s)(map no-endpoint-[^}]*?)\t\telements = \\{.*?}\n", "$1");
        String flushed = unused.replaceAll("(?m)^\t\t(?!type|comment|elements|size|flags|timeout|\t).*\n", "");
        RecordedTools tools = new RecordedTools(flushed);

        assertThat(flushed).doesNotContain("goto reject-chain");
        assertThat(tools.script(
                        new Nftables(tools, IpFamily.IPv4).load(unused).repair(FlushScope.of(FlushScope.Kind.Rules))))
                .contains("add rule ip kube-proxy reject-chain reject");
    }

    @Test
    void theLeverLosesItsNoEndpointElement() {
        assertThat(script(BEFORE, rules -> rules.provokeFullSync(Set.of(Captured.tcp("198.19.0.22", 80)))))
                .isEqualTo("delete element ip kube-proxy no-endpoint-services { 198.19.0.22 . tcp . 80 }\n");
    }

    @Property(seed = "1")
    void aDumpThatIsCutShortIsAnError(@ForAll @IntRange(min = 1, max = 999) int thousandths) {
        assertThatThrownBy(() -> NftTable.parse(BEFORE.substring(0, BEFORE.length() * thousandths / 1000)))
                .isInstanceOf(RuleParseException.class);
    }
}
