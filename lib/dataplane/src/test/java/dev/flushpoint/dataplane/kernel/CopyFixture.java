package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.NftCommits;
import dev.flushpoint.dataplane.ProxyModes;
import dev.flushpoint.dataplane.copy.ChangedObjects;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Reading;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A copy of one store's rules, which hears the kernel's notifications on the test's thread. */
final class CopyFixture implements AutoCloseable {
    /** The tools that have run outside the scratch namespace. */
    final List<String> commands = new ArrayList<>();

    final List<List<String>> scratchCommands = new ArrayList<>();
    final RuleCopy copy;

    private final NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.NETFILTER);
    private ChangedObjects changes = new ChangedObjects();
    private final NftCommits commits = new NftCommits(commit -> changes.addAll(commit.changes()));
    private Reading reading;

    CopyFixture(RuleStore store) {
        socket.subscribe(NftCommits.GROUP, 64 << 20);
        Tools tools = store.tools(commands::add, scratchCommands::add);
        copy = new ProxyModes(tools)
                .copy(store.mode(tools), _ -> takeChanges(), MonotonicClock.SYSTEM)
                .orElseThrow();
    }

    void hear() {
        socket.drain(commits);
    }

    private ChangedObjects takeChanges() {
        hear();
        ChangedObjects taken = changes;
        changes = new ChangedObjects();
        return taken;
    }

    KernelRoutes read() {
        Snapshot rules = copy.snapshot(copy.refresh(), IpFamily.IPv4);
        reading = reading == null ? Reading.of(rules, Captured.SETTINGS) : reading.followedBy(rules, Captured.SETTINGS);
        return reading.routes();
    }

    /** Reads the rules, takes them as right, and returns an API that calls for them. */
    DesiredRoutes verify() {
        KernelRoutes routes = read();
        copy.verified(copy.latest(), Map.of(IpFamily.IPv4, reading));
        return api(routes.routes());
    }

    /** Frontends that have the same backends are one Service's. */
    static DesiredRoutes api(Map<Frontend, Set<InetSocketAddress>> routes) {
        return new DesiredRoutes(
                Map.copyOf(Maps.transformValues(
                        routes, backends -> new Route(backends.toString(), backends, backends, false))),
                Set.of(),
                List.of(),
                0);
    }

    /** Returns the number of transactions. */
    int restoreAll(DesiredRoutes api) {
        int transactions = 0;
        while (copy.restoreSome(api, _ -> Set.of()) != RuleCopy.Step.NOTHING_LEFT) {
            assertThat(++transactions).isLessThan(10);
        }
        return transactions;
    }

    @Override
    public void close() {
        copy.close();
        socket.close();
    }
}
