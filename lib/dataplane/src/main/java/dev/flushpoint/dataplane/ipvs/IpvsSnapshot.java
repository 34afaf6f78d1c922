package dev.flushpoint.dataplane.ipvs;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.evaluate.RuleEvaluator;
import dev.flushpoint.dataplane.iptables.IptablesSnapshot;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RulePath;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** IPVS mode's state at one moment. */
record IpvsSnapshot(Ipvs ipvs, Ipvs.State state, IptablesSnapshot rules) implements Snapshot {

    IpvsSnapshot(Ipvs ipvs, Ipvs.State state) {
        this(ipvs, state, ipvs.iptables().load(state.iptables()));
    }

    @Override
    public KernelRoutes table(ProxySettings settings, Predicate<Frontend> which) {
        KernelRoutes shared = rules.table(settings);
        Map<Frontend, KernelRoute> routes = evaluator(settings)
                .routes(state.servers().stream().map(this::frontend).filter(which));
        return new KernelRoutes(ipvs.family(), settings, routes, shared.missingHooks(), shared.missingShared());
    }

    @Override
    public RuleChange repairLoss(RestorableBackends restorable, Set<Frontend> served) {
        Map<Frontend, Set<InetSocketAddress>> backends = restorable.reduced();
        List<VirtualServer> servers = state.servers().stream()
                .map(server -> Optional.ofNullable(backends.get(frontend(server)))
                        .map(server::keepingOnly)
                        .orElse(server))
                .toList();
        return new IpvsSnapshot(ipvs, new Ipvs.State(servers, state.addresses(), state.sets(), state.iptables()), rules)
                .repair(FlushScope.of(FlushScope.Kind.Everything));
    }

    @Override
    public RulePath trace(Frontend frontend, ProxySettings settings) {
        return evaluator(settings).path(frontend);
    }

    /**
     * A NodePort has a virtual server for each address, so every NodePort should be wherever any is. kube-proxy can
     * leave servers behind at an address that the node has lost.
     */
    private RuleEvaluator evaluator(ProxySettings settings) {
        Stream<List<InetAddress>> inUse = state.servers().stream()
                .filter(server -> frontend(server).address() == null)
                .map(VirtualServer::address)
                .filter(settings.addresses()::contains)
                .map(List::of);
        Stream<List<InetAddress>> configured = settings.nodePortAddresses(ipvs.family()).stream()
                .filter(group -> !group.getFirst().isAnyLocalAddress());
        List<List<InetAddress>> nodePortAddresses =
                Stream.concat(inUse, configured).distinct().toList();
        return new RuleEvaluator(
                new IpvsRuleSet(
                        rules.ruleSet(state.sets()::match), Maps.uniqueIndex(state.servers(), VirtualServer::key)),
                nodePortAddresses,
                address -> state.addresses().contains(address)
                        || settings.addresses().contains(address));
    }

    private Frontend frontend(VirtualServer server) {
        return state.sets().frontendOf(server.key()).orElseThrow();
    }

    private List<VirtualServer> serversIn(FlushScope scope) {
        return state.servers().stream()
                .filter(server -> scope.kind() != FlushScope.Kind.Service
                        || scope.frontends().contains(frontend(server)))
                .toList();
    }

    /** Virtual servers are removed first and restored last, so that none is open without its source-range rules. */
    @Override
    public RuleChange flush(FlushScope scope) {
        return switch (scope.kind()) {
            case Hooks, Filter -> rules.flush(scope);
            case Service, Rules -> ipvs.editServers(serversIn(scope), IpvsSocket::delete);
            case Everything ->
                RuleChange.all(List.of(
                        ipvs.editServers(state.servers(), IpvsSocket::delete),
                        ipvs.editAddresses(state.addresses(), DummyInterface::remove),
                        rules.flush(scope),
                        ipvs.editSets(state.sets(), state.sets().flushScript())));
        };
    }

    @Override
    public RuleChange repair(FlushScope scope) {
        return switch (scope.kind()) {
            case Hooks, Filter -> rules.repair(scope);
            case Service, Rules -> addServers(scope, Suppliers.memoize(ipvs::sets), _ -> true);
            case Everything -> repairEverything(scope);
        };
    }

    private RuleChange repairEverything(FlushScope scope) {
        IpSets now = ipvs.sets();
        // kube-proxy writes virtual servers before ipsets, so if no server is back, the sets are stale.
        boolean unsynced = now.entryCount() == 0
                || Collections.disjoint(
                        ipvs.serverKeys(),
                        state.servers().stream().map(VirtualServer::key).toList());
        boolean refill = unsynced && !now.equals(state.sets());
        IpSets wanted = refill ? state.sets() : now;
        Set<InetAddress> addresses = state.servers().stream()
                .filter(server -> wanted.frontendOf(server.key()).isPresent())
                .map(VirtualServer::address)
                .collect(Collectors.toCollection(LinkedHashSet::new));
        addresses.retainAll(state.addresses());
        addresses.removeAll(ipvs.dummy().read().bound());
        // A server with source ranges comes back only if the rules that enforce them did.
        RuleChange guarded = RuleChange.all(List.of(
                refill ? ipvs.editSets(state.sets(), state.sets().restoreScript(now)) : RuleChange.NONE,
                rules.repair(scope),
                addServers(scope, () -> wanted, state.sets()::hasSourceRanges)));
        return RuleChange.all(List.of(
                guarded.inOrder(),
                ipvs.editAddresses(addresses, DummyInterface::add),
                addServers(scope, () -> wanted, server -> !state.sets().hasSourceRanges(server))));
    }

    /** Skips a server that is no longer in the ipsets, because kube-proxy has dropped its Service. */
    private RuleChange addServers(FlushScope scope, Supplier<IpSets> wanted, Predicate<Frontend> which) {
        Set<Frontend> there = ipvs.serverKeys();
        List<VirtualServer> missing = serversIn(scope).stream()
                .filter(server -> which.test(server.key()) && !there.contains(server.key()))
                .filter(server -> wanted.get().frontendOf(server.key()).isPresent())
                .toList();
        return ipvs.editServers(missing, IpvsSocket::add);
    }

    /** Servers are restored last, so that no server is open without its source-range rules. */
    @Override
    public RuleChange restore() {
        return RuleChange.all(List.of(
                ipvs.editSets(state.sets(), state.sets().restoreScript(ipvs.sets())),
                rules.restore(),
                ipvs.editAddresses(state.addresses(), DummyInterface::add),
                ipvs.editServers(state.servers(), IpvsSocket::add)));
    }

    @Override
    public RuleChange reorder() {
        return rules.reorder();
    }

    /** Every IPVS sync is a full sync, so changing the resync Service's endpoints is enough. */
    @Override
    public RuleChange provokeFullSync(Set<Frontend> resyncService) {
        return RuleChange.NONE;
    }
}
