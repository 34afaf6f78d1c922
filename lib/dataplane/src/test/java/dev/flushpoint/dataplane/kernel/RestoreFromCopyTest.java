package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the copy of the rules puts back after a real flush, and what it must not. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
class RestoreFromCopyTest {
    private static final Frontend CART = Captured.tcp("198.19.0.21", 80);
    private static final Frontend WEB = Captured.tcp("198.19.0.20", 80);

    private RuleStore store;
    private CopyFixture fixture;
    private DesiredRoutes api;

    private void start(RuleStore chosen) {
        store = chosen;
        store.run("nft flush ruleset");
        store.load(store.captured(""));
        fixture = new CopyFixture(store);
        api = fixture.verify();
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    private void flush() {
        store.run(store == RuleStore.NFTABLES ? "nft flush table ip kube-proxy" : "iptables -t nat -F");
    }

    private KernelRoutes routes() {
        return store.open().read().table(Captured.SETTINGS);
    }

    private List<String> proxyLines() {
        List<String> lines =
                store.lines().stream().filter(line -> !line.isBlank()).toList();
        return store == RuleStore.NFTABLES
                ? store.open()
                        .dump()
                        .lines()
                        .map(String::strip)
                        .filter(line -> !line.isEmpty())
                        .sorted()
                        .toList()
                : lines.stream()
                        .filter(line -> line.contains(" KUBE-")
                                && line.startsWith("-A ")
                                && RuleStore.foreign(List.of(line)).isEmpty())
                        .toList();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "IPTABLES_NFT | iptables -t nat -F",
                "IPTABLES_NFT | iptables -t filter -F",
                "IPTABLES_NFT | iptables -t nat -F; iptables-nft -t nat -X",
                "IPTABLES_NFT | iptables -t nat -F OUTPUT",
                "IPTABLES_NFT | iptables -t nat -F KUBE-SERVICES",
                "IPTABLES_NFT | nft flush ruleset",
                "NFTABLES     | nft flush table ip kube-proxy",
                "NFTABLES     | nft flush chain ip kube-proxy services",
                "NFTABLES     | nft flush ruleset"
            })
    void everyRuleComesBackAsItWasWithoutATool(RuleStore chosen, String loss) {
        start(chosen);
        List<String> before = proxyLines();
        store.run(loss);
        assertThat(proxyLines()).isNotEqualTo(before);

        assertThat(fixture.restoreAll(api)).isEqualTo(1);

        assertThat(proxyLines()).isEqualTo(before);
        assertThat(fixture.commands).isEmpty();
        assertThat(fixture.copy.refresh().lostAt()).isEmpty();
    }

    @Test
    void aHookGoesBackToItsPlaceAmongOtherOwnersRules() {
        start(RuleStore.IPTABLES_NFT);
        store.run("iptables -I FORWARD -s 192.0.2.1 -j DROP; iptables-nft -A FORWARD -s 192.0.2.2 -j DROP");
        fixture.verify();
        List<String> before = store.lines();
        before.stream()
                .filter(line -> line.startsWith("-A FORWARD") && line.contains("kubernetes "))
                .forEach(line -> store.run("iptables -D" + line.substring(2)));

        fixture.restoreAll(api);

        assertThat(store.lines()).isEqualTo(before);
    }

    @Test
    void aDropPolicyDoesNotComeBackWithoutItsFirewall() {
        start(RuleStore.IPTABLES_NFT);
        store.run("iptables -P INPUT DROP");
        fixture.verify();
        store.run("nft flush ruleset");

        fixture.restoreAll(api);

        assertThat(store.run("iptables -S INPUT")).contains("-P INPUT ACCEPT", "-j KUBE-FIREWALL");
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void whatKubeProxyWroteAfterTheLastCheckComesBack(RuleStore chosen) {
        start(chosen);
        store.load(store.captured("").replace("198.18.211.50", "198.18.211.99"));
        fixture.copy.refresh();
        KernelRoutes newer = routes();
        flush();

        fixture.restoreAll(CopyFixture.api(newer.routes()));

        assertThat(routes()).isEqualTo(newer);
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void whatKubeProxyWroteAfterTheFlushStays(RuleStore chosen) {
        start(chosen);
        store.load(store.captured("-flushed-then-scaled"));

        fixture.restoreAll(api);

        assertThat(routes().routes().get(CART))
                .containsExactlyInAnyOrder(
                        Frontend.backend("198.18.210.61:8080"), Frontend.backend("198.18.210.62:8080"));
        assertThat(routes().routes().get(WEB)).isEqualTo(api.routes().get(WEB).allowed());
    }

    @ParameterizedTest
    @EnumSource(names = {"IPTABLES_NFT", "NFTABLES"})
    void aTransactionThatComesDuringThePlanningWins(RuleStore chosen) {
        start(chosen);
        flush();
        try (NftSocket kernel = new NftSocket()) {
            long generation = kernel.generation();
            store.load(store.captured(""));
            List<String> written = store.lines();
            NftSocket.Table table =
                    new NftSocket.Table(NftFamily.ip, chosen == RuleStore.NFTABLES ? "kube-proxy" : "nat");

            assertThat(kernel.commitAfter(generation, List.of(table.delete(NftSocket.Kind.TABLE, table.name()))))
                    .isFalse();
            assertThat(store.lines()).isEqualTo(written);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "IPTABLES_NFT | iptables -t nat -I KUBE-SERVICES -j RETURN | iptables -t nat -D KUBE-SERVICES 1",
                "NFTABLES     | nft insert rule ip kube-proxy services drop | nft delete rule ip kube-proxy services handle $(nft -a list chain ip kube-proxy services ^ grep drop ^ grep -o '[0-9]*$')"
            })
    void someoneElsesRuleDoesNotComeBack(RuleStore chosen, String insert, String delete) {
        start(chosen);
        KernelRoutes intact = routes();
        store.run(insert);
        fixture.copy.refresh();
        store.run(delete.replace('^', '|'));
        assertThat(fixture.restoreAll(api)).isZero();

        store.run(insert);
        fixture.copy.refresh();
        flush();
        fixture.restoreAll(api);
        assertThat(routes()).isEqualTo(intact);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aMapElementComesBackOnlyWithItsFirewall(boolean firewallIntact, @TempDir Path folder) {
        start(RuleStore.NFTABLES);
        Frontend balancer = Captured.tcp("198.18.0.201", 80);
        Snapshot saved = store.open().read();
        KernelRoutes intact = routes();
        DesiredRoutes api = CopyFixture.api(intact.routes());
        store.run("nft flush map ip kube-proxy service-ips");
        store.run("nft flush map ip kube-proxy firewall-ips");
        if (!firewallIntact) {
            store.run("nft flush chain ip kube-proxy firewall-KHN6ECMT-shop/web/tcp/http");
        }

        new KernelLock(folder, MonotonicClock.SYSTEM)
                .apply(() -> saved.repairLoss(new RestorableBackends(intact, api), api.served()));

        assertThat(routes().at(balancer)).isEqualTo(firewallIntact ? intact.at(balancer) : KernelRoute.NONE);
    }

    @Test
    void aChainThatKubeProxyHasEmptiedIsNoLoss() {
        start(RuleStore.IPTABLES_NFT);
        store.run("iptables -F KUBE-SERVICES; iptables-nft -t nat -F KUBE-NODEPORTS");

        assertThat(fixture.copy.refresh().lostAt()).isEmpty();
    }
}
