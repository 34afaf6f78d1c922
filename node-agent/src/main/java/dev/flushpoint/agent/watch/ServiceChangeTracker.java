package dev.flushpoint.agent.watch;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.dataplane.DesiredRoutes;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.repair.ApiUnreachable;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRunSpec;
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
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** For the length of a run: which Services change, and where the probed one's backends are. */
public final class ServiceChangeTracker implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(ServiceChangeTracker.class);

    private final String probed;
    private final DesiredRoutes table;
    private final Map<String, Service> named = new HashMap<>();
    private final Map<String, EndpointSliceInfo> probedSlices = new ConcurrentHashMap<>();
    private final Map<String, Long> changedAt = new ConcurrentHashMap<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private final List<Watch> watches = new ArrayList<>();

    ServiceChangeTracker(KubernetesClient client, NodeRunSpec order) {
        probed = order.service().qualifiedName();
        Set<String> guards = order.guards().stream()
                .map(guard -> guard.ref().qualifiedName())
                .collect(Collectors.toSet());
        PagedList<ServiceInfo> services = PagedList.of(client, Service.class, service -> {
            if (isProbed(service) || guards.contains(DesiredRoutesBuilder.serviceOf(service))) {
                named.put(DesiredRoutesBuilder.serviceOf(service), service);
            }
            return ServiceInfo.of(service);
        });
        PagedList<EndpointSliceInfo> slices = PagedList.of(client, EndpointSlice.class, EndpointSliceInfo::of);
        table = DesiredRoutesBuilder.of(
                order.node(), services.items().values(), slices.items().values());
        probedSlices.putAll(
                Maps.filterValues(slices.items(), slice -> slice.service().equals(probed)));
        try {
            follow(client, Service.class, services);
            follow(client, EndpointSlice.class, slices);
        } catch (KubernetesClientException e) {
            watches.forEach(Watch::close);
            throw new ApiUnreachable("watch Services", e);
        }
    }

    private <T extends HasMetadata> void follow(KubernetesClient client, Class<T> kind, PagedList<?> from) {
        ListOptions options = new ListOptionsBuilder()
                .withResourceVersion(from.resourceVersion())
                .build();
        watches.add(client.resources(kind)
                .inAnyNamespace()
                .withLabelSelector(PagedList.PROXIED)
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
        changedAt.put(DesiredRoutesBuilder.serviceOf(object), System.nanoTime());
        if (object instanceof EndpointSlice slice && isProbed(slice)) {
            probedSlices.compute(
                    Cache.metaNamespaceKeyFunc(slice), (_, _) -> deleted ? null : EndpointSliceInfo.of(slice));
            listeners.forEach(Runnable::run);
        }
    }

    private boolean isProbed(HasMetadata object) {
        return DesiredRoutesBuilder.serviceOf(object).equals(probed);
    }

    /** The routes when the watch began. */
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

    /** The paths to probe. */
    public List<ProbePath> paths(NodeRunSpec order, List<InetAddress> nodePortAddresses) {
        return plan(order).paths(nodePortAddresses);
    }

    /** The ClusterIPs and the control from the host, with kept-alive connections too where there is HTTP to send on them. */
    public List<ProbePath> rolloutPaths(NodeRunSpec order) {
        return plan(order).paths(List.of()).stream()
                .filter(path -> path.from() == ProbeResult.From.Host)
                .flatMap(path -> path.flow() != ProbeResult.Flow.HTTP || !path.counts()
                        ? Stream.of(path)
                        : Stream.of(
                                path,
                                new ProbePath(
                                        path.from(),
                                        path.to(),
                                        ProbeResult.Flow.KeepAlive,
                                        path.family(),
                                        path.target())))
                .toList();
    }

    public Map<GuardService, List<ProbePath>> guardPaths(NodeRunSpec order) {
        return Maps.toMap(order.guards(), guard -> guardPaths(guard.ref()));
    }

    private List<ProbePath> guardPaths(ServiceRef guard) {
        return new ProbePlan(
                        guard,
                        "spec.abortIfDown[]",
                        ProbeResult.Flow.NewTCP,
                        named.get(guard.qualifiedName()),
                        table,
                        (_, backend) -> () -> backend)
                .clusterIpPaths();
    }

    private ProbePlan plan(NodeRunSpec order) {
        ProbeResult.Flow flow =
                order.probesOrDefault().httpPath() == null ? ProbeResult.Flow.NewTCP : ProbeResult.Flow.HTTP;
        return new ProbePlan(order.service(), "spec.service", flow, named.get(probed), table, this::control);
    }

    /** A witness's paths: the ClusterIP as this node has it, and the faulted node's NodePort as the outside world has it. */
    public List<ProbePath> witnessPaths(NodeRunSpec order, String faulted, List<InetAddress> faultedAddresses) {
        return plan(order)
                .witnessPaths(
                        faultedAddresses,
                        (port, family) -> !new Backends(probedSlices.values(), ServiceInfo.Port.of(port), family)
                                .on(faulted)
                                .isEmpty());
    }

    /** One backend's own address. It moves on when that backend leaves, so that scaling is not taken for a disturbance. */
    private Supplier<InetSocketAddress> control(ServicePort port, InetSocketAddress first) {
        AtomicReference<InetSocketAddress> current = new AtomicReference<>(first);
        Runnable choose = () -> {
            Set<InetSocketAddress> usable = new Backends(
                            probedSlices.values(), ServiceInfo.Port.of(port), Family.of(first.getAddress()))
                    .anywhere();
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
