package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.ReducedStateItemStore;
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
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The objects of one kind, in their compact form {@code C}, with their latest changes. */
final class CompactStore<T extends HasMetadata, C> extends ReducedStateItemStore<T> {
    /** A working watch delivers a change that the API server has shown within this time. */
    static final Duration WATCH_DELAY = Duration.ofSeconds(2);

    private static final Logger LOG = Logger.getLogger(CompactStore.class);
    private static final int CHANGES_KEPT = 2_048;

    private final KubernetesClient client;
    private final MonotonicClock clock;
    private final ObjLongConsumer<String> onChange;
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

    /** One object's change. {@code before} is null if the object is new. */
    private record Change<C>(
            long at, String service, String key, @Nullable C before) {}

    /** @param onChange gets each Service whose compact form has changed, and the time */
    CompactStore(
            KubernetesClient client,
            MonotonicClock clock,
            ObjLongConsumer<String> onChange,
            Class<T> kind,
            Function<T, C> compact,
            Function<C, String> serviceOf) {
        super(NAME_KEY_STATE, kind, client.getKubernetesSerialization());
        this.client = client;
        this.clock = clock;
        this.onChange = onChange;
        this.kind = kind;
        this.compact = compact;
        this.serviceOf = serviceOf;
    }

    /** Lists every object and then watches, unless it is doing so. */
    synchronized void start() {
        if (informer != null) {
            return;
        }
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

    void listen(Consumer<C> next) {
        listener = next;
    }

    /** Whether the first list has ended. */
    boolean listed() {
        return listed;
    }

    Collection<C> all() {
        return items.values();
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
                        onChange.accept(service, lastEventAt);
                        if (listed) {
                            changes.add(new Change<>(lastEventAt, service, key, old));
                        }
                    });
        }
    }

    /** One Service's objects as they were at the given time, and after each change since. */
    synchronized List<Set<C>> versionsOf(String service, long sinceNanos) {
        return Stream.concat(
                        changesOf(service, sinceNanos).stream().map(change -> before(service, change.at)),
                        Stream.of(Set.copyOf(of(service))))
                .toList();
    }

    private List<Change<C>> changesOf(String service, long sinceNanos) {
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
    private synchronized Set<C> before(String service, long nanoTime) {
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
            stop();
            start();
        }
    }
}
