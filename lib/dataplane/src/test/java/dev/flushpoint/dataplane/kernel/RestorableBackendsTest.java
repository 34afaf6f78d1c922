package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.RouteOptions;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Each way to repair must leave out what the API no longer calls for, and nothing else. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
@ParameterizedClass
@EnumSource(RuleStore.class)
class RestorableBackendsTest {
    private static final Frontend WEB = Captured.tcp("198.19.0.20", 80);
    private static final Frontend NODE_PORT = Captured.tcp(null, 30080);
    private static final Frontend BALANCER = Captured.tcp("198.18.0.201", 80);
    private static final List<Frontend> OF_WEB = List.of(WEB, NODE_PORT, BALANCER, Captured.tcp("198.18.0.200", 80));
    private static final InetSocketAddress STAYS = Frontend.backend("198.18.210.50:8080");

    @TempDir
    Path folder;

    private final RuleStore store;
    private final KernelRoutes before;
    private final Map<Frontend, Route> api = new HashMap<>();

    RestorableBackendsTest(RuleStore store) {
        this.store = store;
        store.run("nft flush ruleset");
        store.load(store.captured(""));
        before = store.open().read().table(Captured.SETTINGS);
        before.routes()
                .forEach((frontend, backends) -> api.put(
                        frontend,
                        new Route(
                                OF_WEB.contains(frontend) ? "shop/web" : "other/" + frontend,
                                backends,
                                backends,
                                false)));
    }

    private Map<Frontend, Set<InetSocketAddress>> restored() {
        store.load(store.captured(""));
        DesiredRoutes wanted = new DesiredRoutes(api, Set.of(), List.of(), 0);
        String flush = store == RuleStore.NFTABLES ? "nft flush table ip kube-proxy" : "iptables -t nat -F";
        if (store == RuleStore.IPTABLES_LEGACY) {
            Snapshot saved = store.open().read();
            store.run(flush);
            new KernelLock(folder, MonotonicClock.SYSTEM)
                    .apply(() -> saved.repairLoss(new RestorableBackends(before, wanted), wanted.served()));
        } else {
            try (CopyFixture fixture = new CopyFixture(store)) {
                fixture.verify();
                store.run(flush);
                fixture.restoreAll(wanted);
            }
        }
        KernelRoutes after = store.open().read().table(Captured.SETTINGS);
        assertThat(after.at(WEB).outcomes().values())
                .as("no connection falls past the last backend")
                .allMatch(outcome ->
                        outcome.backends().isEmpty() || outcome.others().isEmpty());
        return after.routes();
    }

    @Test
    void aFrontendThatWasRemovedTakesNothingFromItsServicesOthers() {
        api.remove(NODE_PORT);
        assertThat(restored()).isEqualTo(before.routes());
    }

    @Test
    void aFrontendThatBecameLocalTakesNothingFromItsServicesOthers() {
        api.put(WEB, new Route("shop/web", Set.of(), Set.of(), false));
        assertThat(restored().get(BALANCER)).isEqualTo(before.routes().get(BALANCER));
    }

    @Test
    void aBackendThatHasLeftItsServiceIsLeftOut() {
        assertThat(before.routes().get(WEB)).contains(STAYS).hasSizeGreaterThan(1);
        OF_WEB.forEach(frontend -> api.put(frontend, new Route("shop/web", Set.of(STAYS), Set.of(STAYS), false)));
        assertThat(restored().get(WEB)).containsExactly(STAYS);
    }

    @Test
    void aServiceWhoseBackendsHaveAllLeftLeadsNowhere() {
        OF_WEB.forEach(frontend -> api.put(frontend, new Route("shop/web", Set.of(), Set.of(), false)));
        assertThat(restored())
                .doesNotContainKeys(WEB, NODE_PORT, BALANCER)
                .hasSize(before.routes().size() - OF_WEB.size());
    }

    @Test
    void aServiceWhoseSourceRangesHaveNarrowedStaysClosed() {
        assertThat(restoredWithRanges("192.0.2.0/24", "198.18.0.0/24")).containsKey(BALANCER);
        assertThat(restoredWithRanges("192.0.2.0/24")).doesNotContainKey(BALANCER);
    }

    @Test
    void aBackendThatHasLeftDoesNotReturnThroughAFrontendThatWasRemoved() {
        api.put(
                Captured.tcp("198.19.0.99", 80),
                new Route("other/shares", Set.of(), before.routes().get(WEB), false));
        for (Frontend removed : OF_WEB) {
            OF_WEB.forEach(frontend -> api.put(frontend, new Route("shop/web", Set.of(STAYS), Set.of(STAYS), false)));
            api.remove(removed);
            assertThat(restored().get(removed.equals(WEB) ? NODE_PORT : WEB))
                    .as("without %s", removed)
                    .containsExactly(STAYS);
        }
    }

    private Map<Frontend, Set<InetSocketAddress>> restoredWithRanges(String... ranges) {
        Route route = api.get(BALANCER);
        RouteOptions.Sources sources = new RouteOptions.Sources(
                AddressRanges.parse(IpFamily.IPv4, List.of(ranges)),
                AddressRanges.parse(IpFamily.IPv4, List.of("198.18.0.201")));
        RouteOptions options = new RouteOptions(true, route.backends(), null, Set.of(), false, sources);
        api.put(BALANCER, new Route("shop/web", route.backends(), route.serving(), options));
        return restored();
    }
}
