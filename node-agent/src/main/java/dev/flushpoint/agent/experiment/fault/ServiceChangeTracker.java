package dev.flushpoint.agent.experiment.fault;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.services.Backends;
import dev.flushpoint.agent.services.EndpointSliceInfo;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.ServiceInfo;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend.Protocol;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Tracks, during one run, which Services change and where the probed Service's backends are. */
public final class ServiceChangeTracker implements AutoCloseable {
    private static final List<Protocol> TCP = List.of(Protocol.TCP);

    private final InformerServiceCache cache;
    private final NodeRunSpec spec;
    private final String probed;
    private final MonotonicClock clock;
    private final DesiredRoutes table;
    private final Map<String, Long> changedAt = new ConcurrentHashMap<>();
    private final List<Consumer<EndpointSliceInfo>> listeners = new CopyOnWriteArrayList<>();

    public ServiceChangeTracker(InformerServiceCache cache, NodeRunSpec spec, MonotonicClock clock) {
        this.cache = cache;
        this.spec = spec;
        this.clock = clock;
        probed = spec.service().qualifiedName();
        Stream<ServiceRef> guards = spec.guards().stream().map(GuardService::ref);
        table = cache.confirmed(Stream.concat(Stream.of(spec.service()), guards)
                .filter(ServiceRef::valid)
                .map(ServiceRef::qualifiedName)
                .toList());
        cache.listen(service -> changedAt.put(service.name(), clock.now()), this::changed);
    }

    private void changed(EndpointSliceInfo slice) {
        changedAt.put(slice.service(), clock.now());
        listeners.forEach(listener -> listener.accept(slice));
    }

    /** The listener gets each later change of any EndpointSlice, on the watch's thread. */
    public void onSliceChange(Consumer<EndpointSliceInfo> listener) {
        listeners.add(listener);
    }

    /** The desired routes when tracking began. */
    public DesiredRoutes table() {
        return table;
    }

    /** The Services that have changed since a moment on the monotonic clock. */
    public List<String> changesSince(long nanoTime) {
        return changedAt.entrySet().stream()
                .filter(change -> change.getValue() - nanoTime >= 0)
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
    }

    public List<ProbePath> paths(List<InetAddress> nodePortAddresses) {
        return plan(TCP).paths(nodePortAddresses);
    }

    /** Like {@link #paths}, with no NodePort. The port may also be a UDP port. */
    public List<ProbePath> tcpOrUdpPaths() {
        return plan(List.of(Protocol.TCP, Protocol.UDP)).paths(List.of());
    }

    /** Whether the probed Service has an endpoint now that is ready, or that terminates and still serves. */
    public boolean hasUsableBackend() {
        return cache.slicesOf(probed).stream()
                .flatMap(slice -> slice.endpoints().stream())
                .anyMatch(endpoint -> endpoint.ready() || endpoint.draining());
    }

    public Map<GuardService, List<ProbePath>> guardPaths() {
        return Maps.toMap(spec.guards(), guard -> guardPlan(guard.ref()).clusterIpPaths());
    }

    private ProbePlan guardPlan(ServiceRef guard) {
        return ProbePlan.of(cache, guard, "spec.abortIfDown[]", Flow.NewTCP, TCP, (_, backend) -> () -> backend);
    }

    private ProbePlan plan(List<Protocol> protocols) {
        Flow flow = spec.probesOrDefault().httpPath() == null ? Flow.NewTCP : Flow.HTTP;
        return ProbePlan.of(cache, spec.service(), "spec.service", flow, protocols, this::control);
    }

    /** A witness's paths: the ClusterIP through this node's rules, and the faulted node's NodePort from outside. */
    public List<ProbePath> witnessPaths(String faulted, List<InetAddress> faultedAddresses) {
        BiPredicate<ServiceInfo.Port, IpFamily> hasLocalBackend =
                (port, family) -> !backends(port, family).on(faulted).mayBeEmpty();
        return plan(TCP).witnessPaths(faultedAddresses, hasLocalBackend);
    }

    private Backends backends(ServiceInfo.Port port, IpFamily family) {
        return new Backends(cache.slicesOf(probed), port, family);
    }

    /** The control probe's target. It switches when its backend leaves, so that scaling is not seen as a failure. */
    private Supplier<InetSocketAddress> control(ServiceInfo.Port port, InetSocketAddress first) {
        AtomicReference<InetSocketAddress> current = new AtomicReference<>(first);
        Runnable choose = () -> {
            Set<InetSocketAddress> usable =
                    backends(port, IpFamily.of(first.getAddress())).anywhere().allowed();
            current.updateAndGet(address -> usable.contains(address)
                    ? address
                    : usable.stream().findFirst().orElse(address));
        };
        onSliceChange(slice -> {
            if (slice.service().equals(probed)) {
                choose.run();
            }
        });
        choose.run();
        return () -> requireNonNull(current.get());
    }

    @Override
    public void close() {
        cache.listen(_ -> {}, _ -> {});
    }
}
