package dev.flushpoint.agent.experiment.fault;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.services.Backends;
import dev.flushpoint.agent.services.DesiredRoutesBuilder;
import dev.flushpoint.agent.services.EndpointSliceInfo;
import dev.flushpoint.agent.services.PagedList;
import dev.flushpoint.agent.services.ProxyNode;
import dev.flushpoint.agent.services.ServiceInfo;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/** Tracks, during one run, which Services change and where the probed Service's backends are. */
public final class ServiceChangeTracker implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(ServiceChangeTracker.class);

    private static final List<String> TCP = List.of("TCP");

    private final String probed;
    private final MonotonicClock clock;
    private final DesiredRoutes table;
    private final Map<String, Service> named = new HashMap<>();
    private final Map<String, EndpointSliceInfo> probedSlices = new ConcurrentHashMap<>();
    private final Map<String, Long> changedAt = new ConcurrentHashMap<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private final List<Consumer<EndpointSlice>> sliceListeners = new CopyOnWriteArrayList<>();
    private final List<Watch> watches = new ArrayList<>();

    public ServiceChangeTracker(KubernetesClient client, NodeRunSpec spec, MonotonicClock clock) {
        this.clock = clock;
        probed = spec.service().qualifiedName();
        Set<String> guards =
                spec.guards().stream().map(guard -> guard.ref().qualifiedName()).collect(Collectors.toSet());
        PagedList<ServiceInfo> services = PagedList.of(client, Service.class, service -> {
            String name = DesiredRoutesBuilder.serviceOf(service);
            if (name.equals(probed) || guards.contains(name)) {
                named.put(name, service);
            }
            return ServiceInfo.of(service);
        });
        PagedList<EndpointSliceInfo> slices = PagedList.of(client, EndpointSlice.class, EndpointSliceInfo::of);
        table = DesiredRoutesBuilder.of(ProxyNode.unread(spec.node()), services.values(), slices.values());
        probedSlices.putAll(
                Maps.filterValues(slices.items(), slice -> slice.service().equals(probed)));
        try {
            follow(client, Service.class, services.resourceVersion());
            follow(client, EndpointSlice.class, slices.resourceVersion());
        } catch (KubernetesClientException e) {
            watches.forEach(Watch::close);
            throw new ApiUnreachable("watch Services", e);
        }
    }

    private <T extends HasMetadata> void follow(KubernetesClient client, Class<T> kind, String version) {
        ListOptions options =
                new ListOptionsBuilder().withResourceVersion(version).build();
        watches.add(client.resources(kind)
                .inAnyNamespace()
                .withoutLabel(PagedList.ignoredWith(kind))
                .watch(options, new Watcher<T>() {
                    @Override
                    public void eventReceived(Action action, T object) {
                        if (action == Action.ADDED || action == Action.MODIFIED || action == Action.DELETED) {
                            changed(object, action == Action.DELETED);
                        }
                    }

                    @Override
                    public void onClose(WatcherException cause) {
                        LOG.warnf(
                                "Later Service changes will be missing from this run's report: %s", cause.getMessage());
                    }
                }));
    }

    private void changed(HasMetadata object, boolean deleted) {
        String service = DesiredRoutesBuilder.serviceOf(object);
        changedAt.put(service, clock.now());
        if (object instanceof EndpointSlice slice) {
            sliceListeners.forEach(listener -> listener.accept(slice));
        }
        if (object instanceof EndpointSlice slice && service.equals(probed)) {
            probedSlices.compute(
                    Cache.metaNamespaceKeyFunc(slice), (_, _) -> deleted ? null : EndpointSliceInfo.of(slice));
            listeners.forEach(Runnable::run);
        }
    }

    /** The listener gets each later change of any EndpointSlice, on the watch's thread. */
    public void onSliceChange(Consumer<EndpointSlice> listener) {
        sliceListeners.add(listener);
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

    public List<ProbePath> paths(NodeRunSpec spec, List<InetAddress> nodePortAddresses) {
        return plan(spec, TCP).paths(nodePortAddresses);
    }

    /** Like {@link #paths}, with no NodePort. The port may also be a UDP port. */
    public List<ProbePath> tcpOrUdpPaths(NodeRunSpec spec) {
        return plan(spec, List.of("TCP", "UDP")).paths(List.of());
    }

    /** Whether the probed Service has an endpoint now that is ready, or that terminates and still serves. */
    public boolean hasUsableBackend() {
        return probedSlices.values().stream()
                .flatMap(slice -> slice.endpoints().stream())
                .anyMatch(endpoint -> endpoint.ready() || endpoint.draining());
    }

    public Map<GuardService, List<ProbePath>> guardPaths(NodeRunSpec spec) {
        return Maps.toMap(spec.guards(), guard -> guardPlan(guard.ref()).clusterIpPaths());
    }

    private ProbePlan guardPlan(ServiceRef guard) {
        Service service = named.get(guard.qualifiedName());
        return new ProbePlan(
                guard, "spec.abortIfDown[]", Flow.NewTCP, TCP, service, table, (_, backend) -> () -> backend);
    }

    private ProbePlan plan(NodeRunSpec spec, List<String> protocols) {
        Flow flow = spec.probesOrDefault().httpPath() == null ? Flow.NewTCP : Flow.HTTP;
        return new ProbePlan(spec.service(), "spec.service", flow, protocols, named.get(probed), table, this::control);
    }

    /** A witness's paths: the ClusterIP through this node's rules, and the faulted node's NodePort from outside. */
    public List<ProbePath> witnessPaths(NodeRunSpec spec, String faulted, List<InetAddress> faultedAddresses) {
        BiPredicate<ServicePort, IpFamily> hasLocalBackend =
                (port, family) -> !backends(port, family).on(faulted).mayBeEmpty();
        return plan(spec, TCP).witnessPaths(faultedAddresses, hasLocalBackend);
    }

    private Backends backends(ServicePort port, IpFamily family) {
        return new Backends(probedSlices.values(), ServiceInfo.Port.of(port), family);
    }

    /** The control probe's target. It switches when its backend leaves, so that scaling is not seen as a failure. */
    private Supplier<InetSocketAddress> control(ServicePort port, InetSocketAddress first) {
        AtomicReference<InetSocketAddress> current = new AtomicReference<>(first);
        Runnable choose = () -> {
            Set<InetSocketAddress> usable =
                    backends(port, IpFamily.of(first.getAddress())).anywhere().allowed();
            current.updateAndGet(address -> usable.contains(address)
                    ? address
                    : usable.stream().findFirst().orElse(address));
        };
        listeners.add(choose);
        choose.run();
        return () -> requireNonNull(current.get());
    }

    @Override
    public void close() {
        watches.forEach(Watch::close);
    }
}
