package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.drift.ApiView;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ReducedStateItemStore;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Follows the cluster's Services and EndpointSlices for as long as the agent runs, and keeps only what kube-proxy uses. */
final class ServiceMirror implements ApiView {
    private static final Duration REMEMBERED = Duration.ofMinutes(30);

    private final KubernetesClient client;
    private final String node;
    private final Map<String, Shape> services = new ConcurrentHashMap<>();
    private final Map<String, Slice> slices = new ConcurrentHashMap<>();
    private final Map<String, Long> changedAt = new ConcurrentHashMap<>();
    private final AtomicLong version = new AtomicLong();
    private final List<SharedIndexInformer<?>> informers;

    private @Nullable ApiTable table;
    private long tableVersion;

    ServiceMirror(KubernetesClient client, String node) {
        this.client = client;
        this.node = node;
        informers = List.of(
                follow(Service.class, services, Shape::of, Shape::name),
                follow(EndpointSlice.class, slices, Slice::of, Slice::service));
    }

    void start() {
        informers.forEach(informer -> {
            var _ = informer.start();
        });
    }

    private <T extends HasMetadata, C> SharedIndexInformer<T> follow(
            Class<T> kind, Map<String, C> into, Function<T, C> compact, Function<C, String> service) {
        Consumer<@Nullable C> changed = value -> {
            if (value != null) {
                changedAt.put(service.apply(value), System.nanoTime());
                version.incrementAndGet();
            }
        };
        return client.resources(kind)
                .inAnyNamespace()
                .withLabelSelector(Listing.PROXIED)
                .withLimit(Listing.PAGE)
                .runnableInformer(0)
                .exceptionHandler((_, _) -> true)
                .itemStore(
                        new ReducedStateItemStore<T>(
                                ReducedStateItemStore.NAME_KEY_STATE, kind, client.getKubernetesSerialization()) {
                            @Override
                            public T put(String key, T object) {
                                C value = compact.apply(object);
                                C old = into.put(key, value);
                                if (!value.equals(old)) {
                                    changed.accept(old);
                                    changed.accept(value);
                                }
                                return super.put(key, object);
                            }

                            @Override
                            public T remove(String key) {
                                changed.accept(into.remove(key));
                                return super.remove(key);
                            }
                        });
    }

    @Override
    public synchronized Optional<ApiTable> table() {
        long now = version.get();
        if (informers.stream().allMatch(SharedIndexInformer::hasSynced) && (table == null || tableVersion != now)) {
            table = ExpectedRoutes.of(node, services.values(), slices.values());
            tableVersion = now;
            changedAt.values().removeIf(time -> Poll.since(time).compareTo(REMEMBERED) > 0);
        }
        return Optional.ofNullable(table);
    }

    @Override
    public long version() {
        return version.get();
    }

    @Override
    public boolean following() {
        return informers.stream().allMatch(SharedIndexInformer::isWatching);
    }

    @Override
    public boolean quietFor(String service, Duration time) {
        Long last = changedAt.get(service);
        return last == null || Poll.since(last).compareTo(time) >= 0;
    }

    @Override
    public boolean confirms(String service) {
        String namespace = service.substring(0, service.indexOf('/'));
        String name = service.substring(namespace.length() + 1);
        try {
            return Listing.services(client, namespace, name).contains(services.get(service))
                    && Listing.slices(client, namespace, name)
                            .equals(slices.values().stream()
                                    .filter(slice -> slice.service().equals(service))
                                    .collect(Collectors.toSet()));
        } catch (KubernetesClientException unreachable) {
            return false;
        }
    }

    /** How many Services have a ClusterIP and nothing ready behind it, leaving out one. */
    long withoutEndpoints(String except) {
        Set<String> served = slices.values().stream()
                .filter(slice -> slice.members().stream().anyMatch(Slice.Member::ready))
                .map(Slice::service)
                .collect(Collectors.toSet());
        return services.values().stream()
                .filter(service -> !service.clusterIps().isEmpty()
                        && !service.name().equals(except)
                        && !served.contains(service.name()))
                .count();
    }
}
