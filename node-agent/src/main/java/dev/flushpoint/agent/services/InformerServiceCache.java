package dev.flushpoint.agent.services;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.diagnosis.run.ClusterDns;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Caches the cluster's Services and EndpointSlices, reduced to the fields that kube-proxy uses. */
public final class InformerServiceCache implements ServiceCache {
    private static final Duration REMEMBERED = Duration.ofMinutes(30);

    /** Enough to list the largest cluster. The operator gives up on a preflight after two minutes. */
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final KubernetesClient client;

    private final MonotonicClock clock;
    private final CompactStore<Service, ServiceInfo> services;
    private final CompactStore<EndpointSlice, EndpointSliceInfo> slices;
    private final Map<String, Long> changedAt = new ConcurrentHashMap<>();
    private final AtomicLong version = new AtomicLong();
    /** Its zone is taken to be none until a difference has it read. That spares a watch of the Node. */
    private volatile ProxyNode node;

    /** The Services whose part of the table must be built again. */
    private final Set<String> outdated = ConcurrentHashMap.newKeySet();

    private final Map<String, DesiredRoutesBuilder> parts = new HashMap<>();
    private @Nullable DesiredRoutes table;
    private long tableVersion;
    private volatile @Nullable ProxyNode tableNode;

    public InformerServiceCache(KubernetesClient client, String node, MonotonicClock clock) {
        this.clock = clock;
        this.client = client;
        this.node = new ProxyNode(node, "");
        services = new CompactStore<>(client, clock, this::changed, Service.class, ServiceInfo::of, ServiceInfo::name);
        slices = new CompactStore<>(
                client, clock, this::changed, EndpointSlice.class, EndpointSliceInfo::of, EndpointSliceInfo::service);
    }

    private void changed(String service, long nanoTime) {
        changedAt.put(service, nanoTime);
        outdated.add(service);
        version.incrementAndGet();
    }

    private boolean listed() {
        return services.listed() && slices.listed();
    }

    /** Does nothing if it has been started. */
    public void start() {
        services.start();
        slices.start();
    }

    public void stop() {
        services.stop();
        slices.stop();
    }

    /** Reports each write and deletion, on the watch's thread. These listeners replace any earlier ones. */
    public void listen(Consumer<ServiceInfo> onService, Consumer<EndpointSliceInfo> onSlice) {
        services.listen(onService);
        slices.listen(onSlice);
    }

    /**
     * Starts the cache, and returns its table once that has what the API server has for these Services.
     *
     * @throws ApiUnreachable if the server does not answer, or the watches do not catch up
     */
    public DesiredRoutes confirmed(Collection<String> names) {
        start();
        try {
            if (clock.until(PATIENCE, () -> {
                clock.until(CompactStore.WATCH_DELAY, this::following);
                var _ = table();
                return names.stream().allMatch(this::isCurrent) && following();
            })) {
                return table().orElseThrow();
            }
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("read the Services", e);
        }
        throw new ApiUnreachable("watch the Services", new TimeoutException("the watches have not caught up"));
    }

    @Override
    public synchronized Optional<DesiredRoutes> table() {
        long now = version.get();
        if (listed() && (table == null || tableVersion != now)) {
            ProxyNode own = node;
            if (!own.equals(tableNode)) {
                outdated.addAll(parts.keySet());
            }
            tableNode = own;
            for (String name : List.copyOf(outdated)) {
                outdated.remove(name);
                parts.compute(
                        name,
                        (_, _) -> service(name)
                                .map(service -> new DesiredRoutesBuilder(own, service, slices.of(name)))
                                .orElse(null));
            }
            table = DesiredRoutesBuilder.join(parts.values());
            tableVersion = now;
            changedAt.values().removeIf(time -> clock.since(time).compareTo(REMEMBERED) > 0);
        }
        return Optional.ofNullable(table);
    }

    @Override
    public long version() {
        return version.get();
    }

    @Override
    public boolean following() {
        return services.following() && slices.following();
    }

    @Override
    public Set<String> changedSince(long nanoTime) {
        return Set.copyOf(
                Maps.filterValues(changedAt, time -> time - nanoTime >= 0).keySet());
    }

    public boolean quietFor(String service, Duration time) {
        Long last = changedAt.get(service);
        return last == null || clock.elapsed(time, last);
    }

    @Override
    public List<List<Map<Frontend, Route>>> history(String service, long sinceNanos) {
        List<Set<EndpointSliceInfo>> columns = slices.versionsOf(service, sinceNanos);
        return services.versionsOf(service, sinceNanos).stream()
                .map(row -> columns.stream()
                        .map(column ->
                                DesiredRoutesBuilder.of(node, row, column).routes())
                        .toList())
                .toList();
    }

    @Override
    public boolean confirms(@Nullable String service) {
        try {
            return service == null ? services.matches(null, DirectReads.services(client)) : isCurrent(service);
        } catch (KubernetesClientException | ApiUnreachable unreachable) {
            return false;
        }
    }

    private boolean isCurrent(String service) {
        String namespace = service.substring(0, service.indexOf('/'));
        String name = service.substring(namespace.length() + 1);
        List<ServiceInfo> named = DirectReads.services(client, namespace, name);
        if (!following()) {
            return false;
        }
        boolean serviceMatches = services.matches(service, named);
        if (named.isEmpty()) {
            // It has no routes whatever its slices say, and a mistyped name may be no valid label.
            return serviceMatches;
        }
        Set<EndpointSliceInfo> served = DirectReads.slices(client, namespace, name);
        return slices.matches(service, served) && serviceMatches && zoneIsCurrent(served);
    }

    /** Whether the last table was built for the zone that the Node has now. */
    private boolean zoneIsCurrent(Set<EndpointSliceInfo> served) {
        ProxyNode now = ProxyNode.read(client, node.name(), served);
        if (now.zone() != null && !now.equals(node)) {
            node = now;
            version.incrementAndGet();
        }
        return tableNode == null || node.equals(tableNode);
    }

    /** One Service's desired routes. This costs far less than the whole table. Empty until the first list has ended. */
    public Optional<DesiredRoutes> routesOf(String service) {
        return listed()
                ? Optional.of(DesiredRoutesBuilder.of(node, services.of(service), slices.of(service)))
                : Optional.empty();
    }

    /** The desired routes of a Service as the caller has read it. */
    public DesiredRoutes routesOf(ServiceInfo service) {
        return DesiredRoutesBuilder.of(node, List.of(service), slices.of(service.name()));
    }

    public Optional<ServiceInfo> service(String name) {
        return services.of(name).stream().findFirst();
    }

    public List<EndpointSliceInfo> slicesOf(String service) {
        return slices.of(service);
    }

    /** The cluster DNS's Service, as {@code namespace/name}. */
    public String clusterDns() {
        return ClusterDns.among(services.all().stream()
                .filter(service -> !service.clusterIps().isEmpty())
                .map(service -> new ClusterDns.Candidate(
                        service.name(),
                        service.clusterIps().getFirst(),
                        service.ports().stream()
                                .anyMatch(port ->
                                        port.number() == ClusterDns.PORT && port.protocol() == Frontend.Protocol.UDP)))
                .toList());
    }

    /** The addresses of a Service's endpoints on this node. */
    public Set<InetAddress> localEndpoints(String service) {
        return slices.of(service).stream()
                .flatMap(slice -> slice.endpoints().stream())
                .filter(endpoint -> node.name().equals(endpoint.node()))
                .map(EndpointSliceInfo.EndpointInfo::address)
                .collect(Collectors.toSet());
    }

    /** The nodes that host an endpoint of one Service, or of any. */
    public Set<String> nodesOf(@Nullable String service) {
        return (service == null ? slices.all() : slices.of(service))
                .stream()
                        .flatMap(slice -> slice.endpoints().stream())
                        .map(EndpointSliceInfo.EndpointInfo::node)
                        .filter(Objects::nonNull)
                        .collect(Collectors.toSet());
    }

    /** Counts the other Services that have a ClusterIP and no ready endpoint. NaN while a watch is down. */
    public double withoutEndpoints(String except) {
        Set<String> served = slices.all().stream()
                .filter(slice -> slice.endpoints().stream().anyMatch(EndpointSliceInfo.EndpointInfo::ready))
                .map(EndpointSliceInfo::service)
                .collect(Collectors.toSet());
        return !following()
                ? Double.NaN
                : (double) services.all().stream()
                        .filter(service -> !service.clusterIps().isEmpty()
                                && !service.name().equals(except)
                                && !served.contains(service.name()))
                        .count();
    }
}
