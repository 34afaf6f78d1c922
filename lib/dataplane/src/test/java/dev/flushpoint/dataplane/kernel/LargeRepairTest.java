package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A large table is repaired in several transactions, from the copy and from a dump. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
class LargeRepairTest {
    private static final Frontend CART = Captured.tcp("198.19.0.21", 80);
    /** A load balancer with source ranges, and the ClusterIP and NodePort of the same Service. */
    private static final Frontend BALANCER = Captured.tcp("198.18.0.201", 80);

    private static final Frontend WEB = Captured.tcp("198.19.0.20", 80);
    private static final Frontend NODE_PORT = Captured.tcp(null, 30080);
    /** With one chain each, these need two batches. */
    private static final int MANY = 9_500;

    @TempDir
    Path folder;

    @AfterAll
    static void leaveNoLargeTable() {
        RuleStore.NFTABLES.run("nft flush ruleset");
    }

    private void apply(Supplier<RuleChange> change) {
        new KernelLock(folder, MonotonicClock.SYSTEM).apply(change);
    }

    private static KernelRoutes routes(RuleStore store) {
        return store.open().load(store.open().dump()).table(Captured.SETTINGS);
    }

    private static String each(int count, IntFunction<String> text) {
        return IntStream.range(0, count).mapToObj(text).collect(Collectors.joining());
    }

    private static String address(int number) {
        return "198.19.%d.%d".formatted(100 + number / 250, 1 + number % 250);
    }

    private static String nftChain(int number) {
        return "service-AAAAAAAA-many/s" + number + "/tcp/";
    }

    /** The captured rules, and more Services of one chain each. */
    private static void loadWith(RuleStore store, int count) {
        if (store == RuleStore.NFTABLES) {
            store.load(store.captured("") + each(count, i -> """
                            add chain ip kube-proxy %1$s
                            add rule ip kube-proxy %1$s meta l4proto tcp dnat to 198.18.20.1:8080
                            add element ip kube-proxy service-ips { %2$s . tcp . 80 : goto %1$s }
                            """.formatted(nftChain(i), address(i))));
            return;
        }
        IntFunction<String> chain = i -> "KUBE-SVC-AAAAAAAAAAAA"
                + "%04d"
                        .formatted(i)
                        .chars()
                        .mapToObj(digit -> Character.toString(digit - '0' + 'A'))
                        .collect(Collectors.joining());
        store.run("nft flush ruleset");
        store.load(store.captured(""));
        store.run("iptables-restore --noflush <<END\n*nat\n"
                + each(count, i -> """
                        :%1$s - [0:0]
                        -I KUBE-SERVICES -d %2$s/32 -p tcp -m tcp --dport 80 -j %1$s
                        -A %1$s -p tcp -j DNAT --to-destination 198.18.20.1:8080
                        """.formatted(chain.apply(i), address(i)))
                + "COMMIT\nEND");
    }

    @ParameterizedTest
    @CsvSource({
        "IPTABLES_NFT, iptables -t nat -F",
        "IPTABLES_NFT, nft flush ruleset",
        "NFTABLES,     nft flush table ip kube-proxy",
        "NFTABLES,     nft delete table ip kube-proxy"
    })
    void theCopyRestoresTheServicesInUseFirst(RuleStore store, String loss) {
        loadWith(store, MANY);
        try (CopyFixture fixture = new CopyFixture(store)) {
            DesiredRoutes api = fixture.verify();
            KernelRoutes intact = routes(store);
            store.run(loss);

            assertThat(fixture.copy.restoreSome(api, _ -> Set.of(WEB, NODE_PORT)))
                    .isEqualTo(RuleCopy.Step.WROTE);
            KernelRoutes first = routes(store);
            assertThat(first.missingHooks()).isEmpty();
            assertThat(first.at(WEB)).isEqualTo(intact.at(WEB));
            assertThat(first.at(CART)).as("neither served nor rejected").isEqualTo(KernelRoute.NONE);
            assertThat(first.at(BALANCER).outcomes().values())
                    .as("no client gets past the source ranges")
                    .filteredOn(outcome -> !outcome.backends().isEmpty())
                    .isSubsetOf(intact.at(BALANCER).outcomes().values());

            assertThat(fixture.restoreAll(api)).isEqualTo(2);
            assertThat(routes(store)).isEqualTo(intact);
        }
    }

    @Test
    void aLargeNftablesTableIsReadFromTheCopy() {
        RuleStore store = RuleStore.NFTABLES;
        loadWith(store, 2_500);
        try (CopyFixture fixture = new CopyFixture(store)) {
            fixture.verify();
            store.run("nft flush chain ip kube-proxy " + nftChain(7));
            List<String> commands = new ArrayList<>();

            assertThat(store.open(commands::add).read().table(Captured.SETTINGS))
                    .isEqualTo(routes(store));
            assertThat(commands)
                    .as("nft starts a listing again after each transaction")
                    .isEmpty();
        }
    }

    @Test
    void hooksComeBackInALargeTableWhoseBuiltInChainsAreGone() {
        RuleStore store = RuleStore.IPTABLES_NFT;
        loadWith(store, 250);
        Snapshot saved = store.open().read();
        KernelRoutes intact = routes(store);
        store.run("nft flush ruleset");
        apply(() -> saved.repair(FlushScope.of(FlushScope.Kind.Everything)));
        assertThat(routes(store)).isEqualTo(intact);
    }

    @Test
    void aLaterBatchLeavesWhatKubeProxyWroteAfterTheFirst() {
        RuleStore store = RuleStore.NFTABLES;
        loadWith(store, MANY);
        AtomicInteger transactions = new AtomicInteger();
        List<Integer> rewritten =
                IntStream.range(0, 20).mapToObj(i -> i * MANY / 20).toList();
        String sync = rewritten.stream()
                .map(i ->
                        "flush chain ip kube-proxy %1$s; add rule ip kube-proxy %1$s meta l4proto tcp dnat to 198.18.20.2:8080; "
                                .formatted(nftChain(i)))
                .collect(Collectors.joining());
        Snapshot saved = store.open(command -> {
                    if (command.equals("nft -f -") && transactions.incrementAndGet() == 1) {
                        store.run("nft '" + sync + "'");
                    }
                })
                .read();
        int all = routes(store).routes().size();
        store.run("nft flush table ip kube-proxy");

        apply(() -> saved.repair(FlushScope.of(FlushScope.Kind.Rules)));

        KernelRoutes after = routes(store);
        assertThat(transactions).hasValue(2);
        assertThat(after.routes()).hasSize(all);
        assertThat(rewritten)
                .map(i -> after.routes().get(Captured.tcp(address(i), 80)))
                .containsOnly(Set.of(Frontend.backend("198.18.20.2:8080")));
    }

    @Test
    void aRepairOfADeletedTableThatWasCutShortIsFinishedByTheNext() {
        RuleStore store = RuleStore.NFTABLES;
        loadWith(store, MANY);
        AtomicInteger transactions = new AtomicInteger();
        Snapshot saved = store.open(command -> {
                    if (command.equals("nft -f -") && transactions.incrementAndGet() == 1) {
                        throw new SystemException("the agent was killed");
                    }
                })
                .read();
        KernelRoutes intact = routes(store);
        FlushScope everything = FlushScope.of(FlushScope.Kind.Everything);
        store.run("nft delete table ip kube-proxy");

        assertThatThrownBy(() -> apply(() -> saved.repair(everything))).hasMessage("the agent was killed");
        assertThat(routes(store).routes()).isNotEmpty().hasSizeLessThan(MANY);
        apply(() -> saved.repair(everything));

        assertThat(routes(store)).isEqualTo(intact);
    }

    @Test
    void aTableThatKubeProxyHasJustCreatedAgainIsNotOverwritten() {
        RuleStore store = RuleStore.NFTABLES;
        store.load(store.captured(""));
        Snapshot saved = store.open().read();
        store.run("nft delete table ip kube-proxy");
        RuleChange planned = saved.repair(FlushScope.of(FlushScope.Kind.Everything));
        store.load(store.captured("").replace("198.18.211.50", "198.18.211.99"));
        List<String> newer = store.lines();

        assertThatThrownBy(() -> apply(() -> planned)).hasMessageContaining("File exists");
        assertThat(store.lines()).isEqualTo(newer);
    }
}
