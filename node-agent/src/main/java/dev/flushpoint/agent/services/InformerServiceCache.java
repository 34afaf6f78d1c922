package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.diagnosis.run.ClusterDns;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ReducedStateItemStore;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Caches the cluster's Services and EndpointSlices, reduced to the fields that kube-proxy uses. */
public final class InformerServiceCache implements ServiceCache {
    private static final Logger LOG = Logger.getLogger(InformerServiceCache.class);
    private static final Duration REMEMBERED = Duration.ofMinutes(30);
    private static final int CHANGES_KEPT = 2_048;

    /** A working watch delivers a change that the API server has shown within this time. */
    private static final Duration WATCH_DELAY = Duration.ofSeconds(2);

    /** Enough to list the largest cluster. The operator gives up on a preflight after two minutes. */
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    private final KubernetesClient client;

    private final MonotonicClock clock;
    private final Store<Service, ServiceInfo> services;
    private final Store<EndpointSlice, EndpointSliceInfo> slices;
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
        services = new Store<>(Service.class, ServiceInfo::of, ServiceInfo::name);
        slices = new Store<>(EndpointSlice.class, EndpointSliceInfo::of, EndpointSliceInfo::service);
    }

    /** One object's change. {@code before} is null if the object is new. */
    private record Change<C>(
            long at, String service, String key, @Nullable C before) {}

    /** The objects of one kind, in their compact form {@code C}, with their latest changes. */
    private final class Store<T extends HasMetadata, C> extends ReducedStateItemStore<T> {
        private final Class<T> kind;
        private final Function<T, C> compact;
        private final Function<C, String> serviceOf;
        private final Map<String, C> items = new ConcurrentHashMap<>();
        private final Multimap<String, String> keysByService = ArrayListMultimap.create(16, 1);
        private final Queue<Change<C>> changes = EvictingQueue.create(CHANGES_KEPT);
        private volatile @Nullable SharedIndexInformer<T> informer;
        private volatile boolean listed;
        private volatile long lastEventAt;
        private volatile Consumer<C> listener = _ -> {};

        Store(Class<T> kind, Function<T, C> compact, Function<C, String> serviceOf) {
            super(NAME_KEY_STATE, kind, client.getKubernetesSerialization());
            this.kind = kind;
            this.compact = compact;
            this.serviceOf = serviceOf;
        }

        /** Lists every object and then watches, in place of any earlier watch. */
        synchronized void list() {
            stop();
            lastEventAt = clock.now();
            SharedIndexInformer<T> next = client.resources(kind)
                    .inAnyNamespace()
                    .withoutLabel(DirectReads.ignoredWith(kind))
                    .withLimit(DirectReads.PAGE)
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .itemStore(this);
            informer = next;
            var _ = next.start().thenRun(() -> listed = true);
        }

        synchronized void stop() {
            Optional.ofNullable(informer).ifPresent(SharedIndexInformer::close);
            informer = null;
        }

        boolean following() {
            SharedIndexInformer<T> current = informer;
            return listed && current != null && current.hasSynced() && current.isWatching();
        }

        @Override
        public T put(String key, T object) {
            C value = compact.apply(object);
            replace(key, value);
            T old = super.put(key, object);
            // kube-proxy may sync after any write, also one that leaves the compact form as it was.
            if (old == null
                    || !Objects.equals(
                            old.getMetadata().getResourceVersion(),
                            object.getMetadata().getResourceVersion())) {
                listener.accept(value);
            }
            return old;
        }

        @Override
        public T remove(String key) {
            C gone = items.get(key);
            replace(key, null);
            Optional.ofNullable(gone).ifPresent(listener);
            return super.remove(key);
        }

        private synchronized void replace(String key, @Nullable C value) {
            C old = value == null ? items.remove(key) : items.put(key, value);
            if (!Objects.equals(old, value)) {
                lastEventAt = clock.now();
                Optional.ofNullable(old).ifPresent(gone -> keysByService.remove(serviceOf.apply(gone), key));
                Optional.ofNullable(value).ifPresent(added -> keysByService.put(serviceOf.apply(added), key));
                Stream.of(old, value)
                        .filter(Objects::nonNull)
                        .map(serviceOf)
                        .distinct()
                        .forEach(service -> {
                            changedAt.put(service, lastEventAt);
                            outdated.add(service);
                            if (listed) {
                                changes.add(new Change<>(lastEventAt, service, key, old));
                            }
                        });
                version.incrementAndGet();
            }
        }

        synchronized List<Change<C>> changesOf(String service, long sinceNanos) {
            return changes.stream()
                    .filter(change -> change.service.equals(service) && change.at - sinceNanos >= 0)
                    .toList();
        }

        synchronized List<C> of(String service) {
            return keysByService.get(service).stream()
                    .map(key -> requireNonNull(items.get(key)))
                    .toList();
        }

        /** One Service's objects as they were just before a moment. */
        synchronized Set<C> before(String service, long nanoTime) {
            Map<String, C> own =
                    new HashMap<>(Maps.toMap(keysByService.get(service), key -> requireNonNull(items.get(key))));
            changesOf(service, nanoTime).reversed().forEach(change -> own.compute(change.key, (_, _) -> change.before));
            return Set.copyOf(own.values());
        }

        /** Compares the cache with the server's answer. On a mismatch, lists again unless the watch catches up. */
        boolean matches(@Nullable String service, Collection<C> served) {
            long now = clock.now();
            boolean matches =
                    Set.copyOf(served).equals(service == null ? Set.copyOf(items.values()) : before(service, now));
            if (!matches) {
                Thread.startVirtualThread(() -> {
                    clock.sleep(WATCH_DELAY);
                    listUnlessEventSince(now - WATCH_DELAY.toNanos());
                });
            }
            return matches;
        }

        private synchronized void listUnlessEventSince(long nanoTime) {
            if (informer != null && lastEventAt - nanoTime < 0) {
                LOG.warnf("The watch of %s has missed a change, so they are listed again", HasMetadata.getPlural(kind));
                list();
            }
        }
    }

    /** Does nothing if it has been started. */
    public synchronized void start() {
        if (services.informer == null) {
            services.list();
            slices.list();
        }
    }

    public synchronized void stop() {
        services.stop();
        slices.stop();
    }

    /** Gives each object that is written or deleted to a listener, on the watch's thread. Replaces earlier listeners. */
    public void listen(Consumer<ServiceInfo> onService, Consumer<EndpointSliceInfo> onSlice) {
        services.listener = onService;
        slices.listener = onSlice;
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
                clock.until(WATCH_DELAY, this::following);
                var _ = table();
                return names.stream().allMatch(this::isCurrent);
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
        if (services.listed && slices.listed && (table == null || tableVersion != now)) {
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
                                .map(service -> DesiredRoutesBuilder.of(own, service, slices.of(name)))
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
    public boolean quietFor(String service, Duration time) {
        Long last = changedAt.get(service);
        return last == null || clock.elapsed(time, last);
    }

    @Override
    public List<Map<Frontend, Route>> history(String service, long sinceNanos) {
        Stream<Long> changeTimes = Stream.concat(
                        services.changesOf(service, sinceNanos).stream(),
                        slices.changesOf(service, sinceNanos).stream())
                .map(Change::at);
        return Stream.concat(changeTimes.sorted(), Stream.of(clock.now()))
                .map(time -> DesiredRoutesBuilder.of(node, services.before(service, time), slices.before(service, time))
                        .routes())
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
        return services.listed && slices.listed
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
        return ClusterDns.among(services.items.values().stream()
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
        return (service == null ? slices.items.values() : slices.of(service))
                .stream()
                        .flatMap(slice -> slice.endpoints().stream())
                        .map(EndpointSliceInfo.EndpointInfo::node)
                        .filter(Objects::nonNull)
                        .collect(Collectors.toSet());
    }

    /** Counts the other Services that have a ClusterIP and no ready endpoint. NaN while a watch is down. */
    public double withoutEndpoints(String except) {
        Set<String> served = slices.items.values().stream()
                .filter(slice -> slice.endpoints().stream().anyMatch(EndpointSliceInfo.EndpointInfo::ready))
                .map(EndpointSliceInfo::service)
                .collect(Collectors.toSet());
        return !following()
                ? Double.NaN
                : (double) services.items.values().stream()
                        .filter(service -> !service.clusterIps().isEmpty()
                                && !service.name().equals(except)
                                && !served.contains(service.name()))
                        .count();
    }
}
