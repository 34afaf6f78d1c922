package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Sets;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.services.StaleUdpFlows;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Attempt;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Outcome;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.StaleFlow;
import dev.flushpoint.api.diagnosis.NodeInspectionStatusBuilder;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.Snapshot;
import dev.flushpoint.results.healing.HealingModel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Performs one NodeInspection that is not a trace. */
public final class Inspector {
    private static final Duration TIMEOUT = Duration.ofMillis(700);
    private static final int TRIES = 2;
    private static final int FRONTENDS = 12;

    /** A dump of a large cluster's rules takes much of the agent's memory, so inspections take turns. */
    private static final Lock READING = new ReentrantLock(true);

    private final NodeInspectionSpec spec;
    private final PacketSpec packets;
    private final InspectionContext context;
    /** The desired routes of the inspected Service only. */
    private final Supplier<DesiredRoutes> api;

    private final List<InetAddress> nodeAddresses;

    /** By frontend, every backend that this node's kernel may send a connection to. */
    private final Map<Frontend, Set<InetSocketAddress>> kernel = new HashMap<>();

    private boolean unknownRule;

    private Predicate<InetAddress> opensNodePorts = _ -> true;

    Inspector(NodeInspectionSpec spec, PacketSpec packets, InspectionContext context) {
        this.spec = spec;
        this.packets = packets;
        this.context = context;
        api = () -> context.routesOf(spec.service());
        nodeAddresses = context.nodeAddresses();
    }

    /** @param progress is given the counts so far every few seconds, if the inspection lasts that long */
    public NodeInspectionStatus inspect(Consumer<Attempts> progress) {
        Conntrack.Losses before = Conntrack.losses();
        PacketSpec.Client client = packets.client();
        boolean fromNode = !packets.podOnly();
        // The rules do not matter on a node that only has a backend, or whose client goes straight to the backends.
        NodeInspectionStatus.Proxy proxy = fromNode || (client != null && usesRules()) ? proxy() : null;

        // Other clients' entries must not crowd those of the pod that was asked about out of the list.
        Predicate<InetAddress> concerned = fromNode || client == null ? _ -> true : addresses(client)::contains;
        DesiredRoutes table = api.get();
        AddressGuard guard = AddressGuard.of(table, spec.podAddresses());
        try (ExecutorService threads = Executors.newCachedThreadPool();
                TrafficWatch traffic = new TrafficWatch(spec, packets, context, guard, progress, threads)) {
            CompletableFuture<Optional<NodeInspectionStatus.Lookup>> lookup =
                    CompletableFuture.supplyAsync(() -> fromNode ? NameLookup.of(spec) : Optional.empty(), threads);
            List<CompletableFuture<Attempt>> started = (fromNode ? attempts(guard) : List.<Supplier<Attempt>>of())
                    .stream()
                            .map(attempt -> CompletableFuture.supplyAsync(attempt, threads))
                            .toList();
            CompletableFuture<AddressProber.Counted> entries =
                    CompletableFuture.supplyAsync(() -> entries(guard, traffic), threads);
            CompletableFuture<List<Requests>> requests = CompletableFuture.supplyAsync(
                    () -> Optional.ofNullable(packets.gets())
                            .map(gets -> new RequestSender(gets, guard, null, spec.node()).send(gets.fromNode()))
                            .orElse(List.of()),
                    threads);
            CompletableFuture<List<StaleFlow>> stale = CompletableFuture.supplyAsync(
                    () -> proxy == null ? List.of() : new StaleUdpFlows(api, concerned).find(table, context.clock()),
                    threads);
            List<StaleFlow> staleFlows = new ArrayList<>();
            Optional<PodProber.Result> inPod =
                    Optional.ofNullable(client).map(pod -> fromPod(pod, guard, staleFlows, traffic));
            staleFlows.addAll(stale.join());
            NodeInspectionStatusBuilder status = NodeInspectionStatusBuilder.builder()
                    .phase(Phase.Completed)
                    .proxy(proxy)
                    .attempts(started.stream().map(CompletableFuture::join).toList())
                    .entries(List.copyOf(entries.join().probes().values()))
                    .counts(inPod.map(PodProber.Result::counts)
                            .orElseGet(() -> entries.join().attempts().stream().toList()))
                    .view(inPod.map(PodProber.Result::view).orElse(null))
                    .staleFlows(staleFlows.stream().distinct().toList());
            return status.conntrack(useSince(before))
                    .listening(spec.targets().stream()
                            .flatMap(target -> new BackendSockets(target, context.clock()).read(!fromNode).stream())
                            .toList())
                    .lookup(lookup.join().orElse(null))
                    .requests(Stream.concat(
                                    inPod.stream().flatMap(result -> result.requests().stream()),
                                    requests.join().stream())
                            .toList())
                    .kernel(traffic.finish(inPod.map(PodProber.Result::idle).orElse(List.of())))
                    .build();
        }
    }

    /** The node stands in for a client from outside. Beside a client pod, it sends only a few probes. */
    private AddressProber.Counted entries(AddressGuard guard, TrafficWatch traffic) {
        if (packets.podOnly()) {
            return new AddressProber.Counted(Map.of(), Optional.empty());
        }
        boolean alone = packets.client() == null;
        return new AddressProber(null, new Marker(packets.marker()), spec.domain())
                .count(
                        packets.entries().stream()
                                .map(guard::target)
                                .filter(guard::allows)
                                .toList(),
                        alone ? packets.attempts() : 0,
                        alone ? packets.seconds() : 0,
                        alone ? traffic::follow : _ -> {});
    }

    private static ConntrackUse useSince(Conntrack.Losses before) {
        Conntrack.Usage usage = Conntrack.usage();
        Conntrack.Losses after = Conntrack.losses();
        return new ConntrackUse(
                usage.entries(),
                usage.limit(),
                usage.percent(),
                after.dropsSince(before),
                after.evictionsSince(before),
                null,
                List.of(),
                List.of());
    }

    private boolean usesRules() {
        return packets.ports() == null
                || !packets.ports().isEmpty()
                || !packets.entries().isEmpty();
    }

    /** @param staleFlows receives the pod's own stale entries for the cluster DNS */
    private PodProber.Result fromPod(
            PacketSpec.Client client, AddressGuard guard, List<StaleFlow> staleFlows, TrafficWatch traffic) {
        Optional<PodNetwork> found = context.pods().open(client.containerId());
        if (found.isEmpty()) {
            return PodProber.Result.none(client, "no process of its container was found on the node");
        }
        try (PodNetwork pod = found.get()) {
            Supplier<DesiredRoutes> dnsRoutes = () -> context.routesOf(packets.dnsService());
            DesiredRoutes dns = dnsRoutes.get();
            Set<InetAddress> own = addresses(client);
            staleFlows.addAll(new StaleUdpFlows(dnsRoutes, own::contains).find(dns, context.clock()));
            if (pod.host() && Collections.disjoint(own, Interfaces.addresses())) {
                return PodProber.Result.none(client, "its container's process is not in the pod's network");
            }
            return new PodProber(spec, packets, client, guard, dns)
                    .probe(
                            pod,
                            serviceAddresses(guard.routes()),
                            Suppliers.memoize(() -> context.awaitEchoes(packets)),
                            traffic::follow);
        }
    }

    private static Set<InetAddress> addresses(PacketSpec.Client client) {
        return client.addresses().stream().map(InetAddress::ofLiteral).collect(Collectors.toSet());
    }

    private NodeInspectionStatus.Proxy proxy() {
        try {
            EbpfDataPlanes.refuse();
            try (KubeProxy proxy = context.proxies().find()) {
                opensNodePorts = proxy::opensNodePortsOn;
                return rules(proxy);
            }
        } catch (Refusal none) {
            if (none.reason() == Reason.NotChecked) {
                throw none;
            }
            String problem = none.reason() == Reason.ProxyUnhealthy
                    ? "its process holds the metrics port and does not answer"
                    : null;
            return new NodeInspectionStatus.Proxy(null, problem, 0, null, List.of(), List.of(), false, null);
        }
    }

    private NodeInspectionStatus.Proxy rules(KubeProxy proxy) {
        Map<IpFamily, Snapshot> snapshots = new EnumMap<>(IpFamily.class);
        Set<Difference> lasting = compare(proxy, snapshots);
        // Keep only lasting differences: in a rollout some update is always in flight. A lost hook counts at once.
        proxy.clock().until(proxy.reactionTime(), () -> {
            if (lasting.isEmpty()
                    || lasting.stream().anyMatch(difference -> difference.kind() == Difference.Kind.HOOK)) {
                return true;
            }
            lasting.retainAll(compare(proxy, snapshots));
            return false;
        });
        SyncStats stats = proxy.stats();
        DesiredRoutes table = api.get();
        ProxySettings settings = proxy.settings();

        boolean stalled = !lasting.isEmpty() && !stats.caughtUpWith(stats) && !proxy.catchUp();
        return new NodeInspectionStatus.Proxy(
                proxy.info(),
                stalled ? "it has changes waiting that it does not write" : null,
                proxy.fullSyncTime().toMillis(),
                healingBug(proxy.info(), snapshots.values()).orElse(null),
                lasting.stream().map(Difference::text).toList(),
                frontends(table)
                        .filter(frontend -> snapshots.containsKey(frontend.family()))
                        .map(frontend -> PacketPaths.of(
                                spec.node(),
                                frontend,
                                requireNonNull(snapshots.get(frontend.family())).trace(frontend, settings)))
                        .toList(),
                unknownRule,
                frontends(table)
                        .filter(frontend -> frontend.address() == null)
                        .flatMap(frontend -> settings.whyNoNodePorts(frontend.family()).stream())
                        .findFirst()
                        .orElse(null));
    }

    /**
     * One bug depends on the cluster's size. Only the inspected Service is read from the API, so the rules give that.
     */
    static Optional<String> healingBug(ProxyInfo proxy, Collection<Snapshot> rules) {
        return HealingModel.knownBug(proxy, (int)
                rules.stream().mapToLong(Snapshot::backendChains).max().orElse(0));
    }

    /** Returns only the differences that affect the inspected Service, and reveals nothing of other Services. */
    private Set<Difference> compare(KubeProxy proxy, Map<IpFamily, Snapshot> snapshots) {
        Set<Difference> found = new LinkedHashSet<>();
        DesiredRoutes table = api.get();
        for (IpFamily family : IpFamily.values()) {
            if (table.uses(family)) {
                Snapshot snapshot = read(proxy, family);
                snapshots.put(family, snapshot);
                KernelRoutes rules = snapshot.table(proxy.settings(), table.routes()::containsKey);
                unknownRule |= !table.unknownRules(rules).isEmpty();
                kernel.putAll(rules.routes());
                table.differences(rules.withoutSharedLosses()).stream()
                        .filter(difference -> difference.cutsEveryService()
                                || difference.kind() == Difference.Kind.SERVICE
                                || (difference.frontend() != null && table.assigned(difference.frontend())))
                        .forEach(found::add);
            }
        }
        return found;
    }

    private static Snapshot read(KubeProxy proxy, IpFamily family) {
        READING.lock();
        try {
            return proxy.dataplane(family).read();
        } finally {
            READING.unlock();
        }
    }

    private Stream<Frontend> frontends(DesiredRoutes table) {
        List<Integer> ports = packets.ports();
        return table.routes().keySet().stream()
                .filter(frontend -> table.assigned(frontend) && (ports == null || ports.contains(frontend.port())))
                .sorted(Comparator.comparing(Frontend::toString))
                .limit(FRONTENDS);
    }

    private List<Supplier<Attempt>> attempts(AddressGuard guard) {
        List<Supplier<Attempt>> attempts = new ArrayList<>();
        for (NodeInspectionSpec.Target backend : spec.targets()) {
            if (backend.protocol().equals("TCP")) {
                InetSocketAddress address =
                        new InetSocketAddress(InetAddress.ofLiteral(backend.address()), backend.port());
                attempts.add(() ->
                        attempt(guard.target(PodProbe.Destination.Backend, address, Tuple.TCP), backend.pod(), guard));
            }
        }
        serviceAddresses(guard.routes()).stream()
                .filter(ProbeTarget::tcp)
                .forEach(target -> attempts.add(() -> attempt(target, null, guard)));
        return attempts;
    }

    /** The ClusterIPs and NodePorts that lead to a backend from this node. */
    private List<ProbeTarget> serviceAddresses(DesiredRoutes table) {
        List<ProbeTarget> targets = new ArrayList<>();
        frontends(table).forEach(frontend -> {
            Route route = requireNonNull(table.routes().get(frontend));
            if (!route.allowed().isEmpty() && !route.optional()) {
                Set<InetSocketAddress> backends = Sets.union(route.allowed(), kernel.getOrDefault(frontend, Set.of()));
                PodProbe.Destination to =
                        frontend.address() == null ? PodProbe.Destination.NodePort : PodProbe.Destination.ClusterIP;
                entrance(frontend)
                        .map(ip -> new InetSocketAddress(ip, frontend.port()))
                        .ifPresent(address -> targets.add(
                                new ProbeTarget(to, address, frontend.protocol().number(), backends)));
            }
        });
        return targets;
    }

    private Optional<InetAddress> entrance(Frontend frontend) {
        return frontend.address() != null
                ? Optional.of(frontend.address())
                : nodeAddresses.stream()
                        .filter(opensNodePorts.and(address -> IpFamily.of(address) == frontend.family()))
                        .findFirst();
    }

    private static Attempt attempt(ProbeTarget target, @Nullable String pod, AddressGuard guard) {
        Outcome outcome = !guard.allows(target)
                ? Outcome.Withheld
                : switch (Prober.send(null, ProbePath.direct(target.address()), Schedule.untilSuccess(TRIES, TIMEOUT))
                        .getLast()
                        .outcome()) {
                    case SUCCESS -> Outcome.Connected;
                    case TIMEOUT -> Outcome.TimedOut;
                    default -> Outcome.Refused;
                };
        return new Attempt(To.valueOf(target.to().name()), Frontend.format(target.address()), pod, outcome);
    }
}
