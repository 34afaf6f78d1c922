package dev.flushpoint.operator.restart;

import io.fabric8.kubernetes.api.model.EventList;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Reads the Events about failed liveness probes, for each namespace separately. Anyone can fill their own namespace
 * with Events, so each read is bounded. Until it has finished, the namespace's containers count as having just failed.
 */
final class LivenessEvents {
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final Duration KEPT = Duration.ofMinutes(10);
    private static final long MOST_EVENTS = 1_000;

    private final KubernetesClient client;
    private final Clock clock;
    private final Map<String, Read> byNamespace = new ConcurrentHashMap<>();

    private record Read(Instant at, CompletableFuture<LivenessFailures> failures) {}

    LivenessEvents(KubernetesClient client, Clock clock) {
        this.client = client;
        this.clock = clock;
    }

    /** What the latest reads gave. It makes no request. */
    LivenessFailures known() {
        return (pod, container) -> Optional.ofNullable(
                        byNamespace.get(pod.getMetadata().getNamespace()))
                .flatMap(read -> read.failures.getNow(justFailed()).latest(pod, container));
    }

    /** Reads the namespaces of these pods at once, unless a read is younger than maxAge or still under way. */
    void refresh(Stream<Pod> pods, Duration maxAge) {
        Instant now = clock.instant();
        byNamespace.values().removeIf(read -> read.at.isBefore(now.minus(KEPT)));
        List<CompletableFuture<LivenessFailures>> reads = pods.map(
                        pod -> pod.getMetadata().getNamespace())
                .distinct()
                .map(namespace -> byNamespace.compute(
                        namespace,
                        (_, last) -> last != null && (!last.failures.isDone() || last.at.isAfter(now.minus(maxAge)))
                                ? last
                                : new Read(
                                        now,
                                        CompletableFuture.supplyAsync(() -> read(namespace), Thread::startVirtualThread)
                                                .exceptionally(_ -> justFailed()))))
                .map(Read::failures)
                .toList();
        CompletableFuture.allOf(reads.toArray(CompletableFuture[]::new))
                .completeOnTimeout(null, PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private LivenessFailures read(String namespace) {
        EventList page = client.v1()
                .events()
                .inNamespace(namespace)
                .withField("reason", "Unhealthy")
                .list(new ListOptionsBuilder().withLimit(MOST_EVENTS).build());
        return page.getItems().size() < MOST_EVENTS ? LivenessFailures.of(page.getItems().stream()) : justFailed();
    }

    private LivenessFailures justFailed() {
        return (_, _) -> Optional.of(clock.instant());
    }
}
