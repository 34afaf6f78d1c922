package dev.flushpoint.dataplane.iptables;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.RecordedTools;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class IptablesTest {
    private static final String BEFORE = Captured.text("iptables-ipv4.txt");
    private static final FlushScope WEB =
            new FlushScope(FlushScope.Kind.Service, Set.of(Captured.tcp("198.19.0.20", 80), Captured.tcp(null, 30080)));

    private static Snapshot snapshot(RecordedTools tools) {
        return new Iptables(tools, IpFamily.IPv4, Iptables.Backend.nft).load(BEFORE);
    }

    private static String flush(FlushScope scope) {
        RecordedTools tools = new RecordedTools(BEFORE);
        return tools.script(snapshot(tools).flush(scope));
    }

    private static Table nat(String dump) {
        return Table.parse(dump).get("nat");
    }

    @ParameterizedTest
    @EnumSource(FlushScope.Kind.class)
    void noFlushNamesAForeignChainOrRule(FlushScope.Kind kind) {
        assertThat(flush(new FlushScope(kind, WEB.frontends())))
                .isNotEmpty()
                .doesNotContain(
                        "KUBE-FIREWALL", "KUBELET", "HINT", "KUBE-ROUTER", "KUBE-POD-FW", "KUBE-HOSTPORTS", "CNI-MASQ");
    }

    @Test
    void everythingEmptiesAChainThatAForeignRuleJumpsTo() {
        assertThat(flush(FlushScope.of(FlushScope.Kind.Everything)))
                .contains(
                        ":KUBE-MARK-MASQ ",
                        "-X KUBE-SERVICES",
                        "*mangle\n:KUBE-PROXY-CANARY - [0:0]\n-X KUBE-PROXY-CANARY")
                .doesNotContain("-X KUBE-MARK-MASQ");
    }

    @Test
    void serviceKeepsEveryOtherDispatchRule() {
        assertThat(flush(WEB))
                .doesNotContain("-d 198.19.0.20/32 -p tcp", "--dport 30080")
                .contains("-d 198.19.0.20/32 -p udp", "-d 198.19.0.21/32", "--dport 30053");
    }

    @ParameterizedTest
    @EnumSource(FlushScope.Kind.class)
    void repairingAnUntouchedFlushGivesBackAllButTheCanaries(FlushScope.Kind kind) {
        for (Table before : Table.parse(BEFORE).values()) {
            Table left = TableEdits.flushed(before, IpFamily.IPv4, new FlushScope(kind, WEB.frontends()));
            Table expected = before.copy();
            if (kind == FlushScope.Kind.Everything) {
                expected.chains().remove(Ownership.CANARY);
            }

            assertThat(TableEdits.repaired(before, left, left)).isEqualTo(expected);
            assertThat(TableEdits.repaired(before, left, before))
                    .as("a table that has healed")
                    .isEqualTo(before);
        }
    }

    @Test
    void repairLeavesWhatKubeProxyWroteAndRevivesNothingItDropped() {
        RecordedTools tools = new RecordedTools(Captured.text("iptables-ipv4-flushed-then-scaled.txt"));

        String script = tools.script(snapshot(tools).repair(FlushScope.of(FlushScope.Kind.Rules)));

        assertThat(script)
                .doesNotContain("198.18.210.60", "shop/cart", ":KUBE-SERVICES")
                .contains("--to-destination 198.18.210.50:8080", "-I PREROUTING 2 ", "-I POSTROUTING 1 ");
    }

    @Test
    void aDispatchChainThatWasFlushedAloneIsRefilled() {
        Table now = nat(BEFORE).copy();
        now.chains().put("KUBE-SERVICES", List.of());
        Table left = TableEdits.flushed(nat(BEFORE), IpFamily.IPv4, FlushScope.of(FlushScope.Kind.Everything));
        assertThat(TableEdits.repaired(nat(BEFORE), left, now)).isEqualTo(nat(BEFORE));
    }

    @Test
    void aHookThatKubeProxyPutFirstGoesBackBehindTheForeignRule() {
        Table healed = nat(BEFORE).copy();
        healed.chains().compute("PREROUTING", (_, rules) -> rules.reversed());

        Table reordered = TableEdits.reordered(nat(BEFORE), healed);

        assertThat(reordered).isEqualTo(nat(BEFORE));
        assertThat(new RestoreScript(healed, reordered)
                        .text(Iptables.Backend.nft)
                        .lines())
                .map(line -> line.replaceFirst(" -m .*", ""))
                .containsExactly("*nat", "-D PREROUTING", "-I PREROUTING 2", "COMMIT");
    }

    @Test
    void aHookThatWasThereTwiceIsKeptSoAndComesBackInItsFirstPlace() {
        Table once = nat(BEFORE).copy();
        once.chains().compute("PREROUTING", (_, rules) -> rules.reversed());
        Table twice = once.copy();
        twice.chains().compute("PREROUTING", (_, rules) -> List.of(rules.get(0), rules.get(1), rules.get(0)));
        Table left = TableEdits.flushed(twice, IpFamily.IPv4, FlushScope.of(FlushScope.Kind.Hooks));

        assertThat(TableEdits.reordered(twice, twice)).isEqualTo(twice);
        assertThat(TableEdits.repaired(twice, left, left)).isEqualTo(once);
    }

    @Test
    void reorderingAddsNoHookWhoseChainIsGone() {
        Table wiped = TableEdits.flushed(nat(BEFORE), IpFamily.IPv4, FlushScope.of(FlushScope.Kind.Everything));
        wiped.chains().keySet().removeIf(chain -> Ownership.owned(wiped, chain));

        assertThat(TableEdits.reordered(nat(BEFORE), wiped)).isEqualTo(wiped);
    }

    @Test
    void aRuleThatWasPutFirstDuringTheRunStaysFirst() {
        Table before = Table.parse(BEFORE).get("filter");
        UnaryOperator<Table> banning = table -> {
            Table changed = table.copy();
            changed.chains()
                    .compute(
                            "INPUT",
                            (_, rules) -> Stream.concat(Stream.of(new Rule("-s 192.0.2.1/32 -j DROP")), rules.stream())
                                    .toList());
            return changed;
        };
        Table left = TableEdits.flushed(before, IpFamily.IPv4, FlushScope.of(FlushScope.Kind.Hooks));

        assertThat(TableEdits.reordered(before, banning.apply(before))).isEqualTo(banning.apply(before));
        assertThat(TableEdits.repaired(before, left, banning.apply(left))).isEqualTo(banning.apply(before));
    }

    @Test
    void aForeignJumpIntoKubeProxysChainIsNoHook() {
        assertThat(Ownership.hook(nat(BEFORE), new Rule("-i tun0 -j KUBE-SERVICES")))
                .isFalse();
        assertThat(Ownership.hook(
                        nat(BEFORE), new Rule("-m comment --comment \"kubernetes \\\" -j KUBE-SERVICES x\" -j ACCEPT")))
                .isFalse();
    }

    @Test
    void aForeignBaseChainInTheTableDoesNotStopTheReading() {
        Table expected = nat(BEFORE.replaceAll(" -m nfacct --nfacct-name +\\S+", ""));

        assertThat(nat(Captured.text("iptables-save-foreign-base-chain.txt"))).isEqualTo(expected);
        assertThat(Table.parseListing("nat", Captured.text("iptables-listing-foreign-base-chain.txt")))
                .isEqualTo(expected);
    }

    @Test
    void aTableThatIptablesCannotShowIsAnError() {
        assertThatThrownBy(() -> Table.parse(Captured.text("iptables-save-incompatible.txt")))
                .isInstanceOf(RuleParseException.class);
    }

    @Property(seed = "1")
    void aDumpThatIsCutShortIsAnError(@ForAll @IntRange(max = 999) int thousandths) {
        String cut = BEFORE.substring(0, (BEFORE.length() - 1) * thousandths / 1000);

        assertThatThrownBy(() -> new Iptables(null, IpFamily.IPv4, Iptables.Backend.nft).load(cut))
                .isInstanceOf(RuleParseException.class);
    }
}
