package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.agent.watch.drift.DriftClassifier.PendingDifference;
import dev.flushpoint.dataplane.rules.Difference;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;

/** Asks the API server whether the Service cache is current, on another thread and one question at a time. */
final class CacheConfirmer {
    /** One Service that matches speaks for all, which avoids a request for each. */
    private static final int SERVICES_ASKED = 2;

    private final ServiceCache api;
    private final Executor executor;
    private final Runnable onAnswer;
    private CompletableFuture<Set<Difference>> answer = CompletableFuture.completedFuture(Set.of());

    CacheConfirmer(ServiceCache api, Executor executor, Runnable onAnswer) {
        this.api = api;
        this.executor = executor;
        this.onAnswer = onAnswer;
    }

    void ask(List<PendingDifference> likely) {
        if (likely.isEmpty() || !answer.isDone() || !api.following()) {
            return;
        }
        Set<Difference> asked =
                likely.stream().map(PendingDifference::difference).collect(Collectors.toSet());
        List<String> services = asked.stream()
                .map(Difference::service)
                .filter(Objects::nonNull)
                .distinct()
                .limit(SERVICES_ASKED)
                .toList();
        answer = CompletableFuture.supplyAsync(
                        () -> services.isEmpty()
                                ? api.confirms(null)
                                : services.stream().anyMatch(api::confirms),
                        executor)
                .handle((current, _) -> Boolean.TRUE.equals(current) ? asked : Set.of());
        var _ = answer.thenRun(onAnswer);
    }

    /** The differences that have been confirmed since the last call. */
    Set<Difference> take() {
        if (!answer.isDone()) {
            return Set.of();
        }
        Set<Difference> confirmed = answer.join();
        answer = CompletableFuture.completedFuture(Set.of());
        return confirmed;
    }
}
