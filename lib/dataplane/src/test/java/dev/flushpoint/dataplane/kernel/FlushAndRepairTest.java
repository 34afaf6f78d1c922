package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.RecordedTools;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("kernel")
@ExtendWith(TestNamespace.class)
class FlushAndRepairTest {
    private static final Frontend CART = Captured.tcp("198.19.0.21", 80);

    @TempDir
    Path folder;

    static Stream<Arguments> everyFlushOfEveryStore() {
        return Stream.of(RuleStore.values())
                .flatMap(store -> Stream.of(FlushScope.Kind.values())
                        .map(kind -> Arguments.of(
                                store,
                                new FlushScope(kind, kind == FlushScope.Kind.Service ? Set.of(CART) : Set.of()))));
    }

    private void apply(Supplier<RuleChange> change) {
        new KernelLock(folder, MonotonicClock.SYSTEM).apply(change);
    }

    private static Snapshot loaded(RuleStore store) {
        store.load(store.captured(""));
        return store.open().read();
    }

    @ParameterizedTest
    @MethodSource("everyFlushOfEveryStore")
    void aFlushRemovesOnlyItsScopeAndARepairRestoresAllOfIt(RuleStore store, FlushScope scope) {
        Snapshot before = loaded(store);
        List<String> all = store.lines();

        assertThat(before.table(Captured.SETTINGS).routes()).containsKey(CART).hasSizeGreaterThan(1);
        assertThat(before.table(Captured.SETTINGS).missingHooks()).isEmpty();

        apply(() -> before.flush(scope));

        assertRemoved(
                scope.kind(), before.table(Captured.SETTINGS), store.open().read());
        assertThat(RuleStore.foreign(store.lines())).isNotEmpty().isEqualTo(RuleStore.foreign(all));

        apply(() -> before.repair(scope));

        assertThat(store.lines()).containsExactlyElementsOf(all);
    }

    private static void assertRemoved(FlushScope.Kind kind, KernelRoutes before, Snapshot after) {
        Map<Frontend, Set<InetSocketAddress>> routes = new HashMap<>(before.routes());
        if (kind == FlushScope.Kind.Service) {
            routes.remove(CART);
        } else if (kind == FlushScope.Kind.Rules || kind == FlushScope.Kind.Everything) {
            routes.clear();
        }
        long missingNatHooks = after.table(Captured.SETTINGS).missingHooks().stream()
                .filter(KernelRoutes.Hook::nat)
                .count();
        assertThat(after.table(Captured.SETTINGS).routes()).isEqualTo(routes);
        assertThat(missingNatHooks)
                .isEqualTo(kind == FlushScope.Kind.Service || kind == FlushScope.Kind.Filter ? 0 : 3);
        assertThat(after.table(Captured.SETTINGS).missingHooks().isEmpty()).isEqualTo(kind == FlushScope.Kind.Service);
        assertThat(after.wiped()).isEqualTo(kind == FlushScope.Kind.Everything);
    }

    @ParameterizedTest
    @MethodSource("everyFlushOfEveryStore")
    void aRepairAfterAFullSyncKeepsAMovedBackendAndRevivesNoDeletedService(RuleStore store, FlushScope scope) {
        Snapshot before = loaded(store);
        apply(() -> before.flush(scope));
        store.load(store.captured("")
                .replace("198.18.211.50", "198.18.211.99")
                .replaceAll("(?s)\tchain \\S*shop/cart.*?\n\t}\n", "")
                .replaceAll("(?m)^(-A .*shop/cart|:KUBE-SVC-N5W5PH5NLY2BP4HG|.*198.19.0.21 . tcp . 80 : ).*\n", ""));
        List<String> newer = store.lines();
        assertThat(store.open().read().table(Captured.SETTINGS).routes())
                .isNotEmpty()
                .doesNotContainKey(CART);

        apply(() -> before.repair(scope));

        assertThat(store.lines()).containsExactlyElementsOf(newer);
    }

    /** The dump was captured after a flush of Rules and a partial sync, which rewrote only the Service shop/cart. */
    @ParameterizedTest
    @EnumSource(RuleStore.class)
    void aRepairAfterAPartialSyncRestoresTheOtherServices(RuleStore store) {
        Snapshot before = loaded(store);
        store.load(store.captured("-flushed-then-scaled"));
        Map<Frontend, Set<InetSocketAddress>> expected =
                new HashMap<>(before.table(Captured.SETTINGS).routes());
        assertThat(expected.get(CART)).contains(Frontend.backend("198.18.210.60:8080"));
        expected.put(CART, Set.of(Frontend.backend("198.18.210.61:8080"), Frontend.backend("198.18.210.62:8080")));

        apply(() -> before.repair(FlushScope.of(FlushScope.Kind.Rules)));

        KernelRoutes after = store.open().read().table(Captured.SETTINGS);
        assertThat(after.routes()).isEqualTo(expected);
        assertThat(after.missingHooks()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(RuleStore.class)
    void aRestoreFromTheJournalsTextUndoesAFlushOfEverything(RuleStore store) {
        Snapshot before = loaded(store);
        List<String> all = store.lines();
        String journalled = store.open().dump();
        apply(() -> before.flush(FlushScope.of(FlushScope.Kind.Everything)));

        apply(() -> store.open().load(journalled).restore());

        assertThat(store.lines()).containsExactlyElementsOf(all);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "add table ip kube-proxy { flags dormant; }",
                "delete chain ip kube-proxy nat-output",
                "insert rule ip kube-proxy service-IJTWSMUZ-shop/cart/tcp/ drop",
                "delete element ip kube-proxy service-ips { 198.19.0.21 . tcp . 80 }; add element ip kube-proxy service-ips { 198.19.0.21 . tcp . 80 : drop }"
            })
    void aRestoreUndoesAChangeToTheNftablesTable(String change) {
        RuleStore store = RuleStore.NFTABLES;
        Snapshot before = loaded(store);
        KernelRoutes intact = before.table(Captured.SETTINGS);
        store.run("nft '" + change + "'");
        assertThat(store.open().read().table(Captured.SETTINGS)).isNotEqualTo(intact);
        apply(before::restore);
        assertThat(store.open().read().table(Captured.SETTINGS)).isEqualTo(intact);
    }

    @ParameterizedTest
    @EnumSource(FlushScope.Kind.class)
    void aForeignBaseChainInAnIptablesTableIsLeftAlone(FlushScope.Kind kind) {
        RuleStore store = RuleStore.IPTABLES_NFT;
        FlushScope scope = new FlushScope(kind, kind == FlushScope.Kind.Service ? Set.of(CART) : Set.of());
        store.load(store.captured(""));
        store.run("""
                nft add chain ip nat site '{ type nat hook postrouting priority 100; }'
                nft add rule ip nat site ip saddr 192.0.2.0/24 masquerade
                nft add chain ip filter site '{ type filter hook input priority 10; }'
                """);
        String listSite = "nft --handle list chain ip nat site; nft --handle list chain ip filter site";
        String site = store.run(listSite);
        List<String> all = store.lines();
        Snapshot before = store.open().read();

        apply(() -> before.flush(scope));
        assertRemoved(kind, before.table(Captured.SETTINGS), store.open().read());
        assertThat(store.run(listSite)).isEqualTo(site);

        apply(() -> before.repair(scope));
        assertThat(store.lines()).containsExactlyElementsOf(all);
        assertThat(store.run(listSite)).contains("masquerade").isEqualTo(site);
    }

    @Test
    void aTableThatHasBecomeUnreadableDoesNotKeepTheOthersBroken() {
        RuleStore store = RuleStore.IPTABLES_NFT;
        FlushScope everything = FlushScope.of(FlushScope.Kind.Everything);
        Snapshot before = loaded(store);
        apply(() -> before.flush(everything));
        store.run("nft 'add chain ip filter site; add rule ip filter site meta mark set ct mark'");

        assertThatThrownBy(() -> RecordedTools.applyAllItCan(before.repair(everything)))
                .hasMessageContaining("incompatible");

        assertThat(store.run("iptables -t nat -S KUBE-SERVICES")).contains("-d 198.19.0.1/32");
    }
}
