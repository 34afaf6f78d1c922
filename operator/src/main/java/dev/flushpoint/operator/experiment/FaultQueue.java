package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.experiment.QueuePolicy.Decision;
import dev.flushpoint.operator.experiment.QueuePolicy.QueueEntry;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Limits the nodes under fault, across all kinds. A NodeRun holds a slot until it is completed and restored. */
@Singleton
public final class FaultQueue {
    /** An entry expires if its experiment stops asking, so that it cannot block the queue. */
    private static final Duration ENTRY_EXPIRY = Duration.ofSeconds(10);

    /** Longer than any list request for NodeRuns can take. */
    private static final Duration RESERVATION_KEPT = Duration.ofMinutes(2);

    private final Supplier<List<NodeRun>> listOpen;
    private final int limit;
    private final Clock clock;
    private final Map<String, Request> waiting = new ConcurrentHashMap<>();
    private final List<Reservation> reservations = new ArrayList<>();

    /** Counts the reservations that have ended. */
    private long ended;

    /** An experiment's cache holds only its own kind's runs, so only the API server can name every holder. */
    private @Nullable String listedReason;

    private record Request(QueueEntry entry, Instant at) {}

    /** Holds slots for NodeRuns that are being created, since a list that began earlier does not show them. */
    private static final class Reservation {
        private final List<NodeRun> runs;
        private long endedAs = Long.MAX_VALUE;
        private Instant keepUntil = Instant.MAX;

        Reservation(List<NodeRun> runs) {
            this.runs = runs;
        }
    }

    @Inject
    FaultQueue(KubernetesClient client, OperatorConfig config, Clock clock, MeterRegistry metrics) {
        this(
                () -> client.resources(NodeRun.class)
                        .withLabel(Names.OPEN)
                        .list()
                        .getItems(),
                config.maxFaultedNodes(),
                clock);
        Gauge.builder("flushpoint.experiments.queued", waiting, Map::size)
                .description("Experiments that wait for a node")
                .register(metrics);
    }

    /** @param listOpen a consistent read of the open NodeRuns, which shows every run whose creation has ended */
    FaultQueue(Supplier<List<NodeRun>> listOpen, int limit, Clock clock) {
        this.listOpen = listOpen;
        this.limit = limit;
        this.clock = clock;
    }

    /**
     * Calls {@code create} with a draft for each node that may start now. The cached runs can only deny a slot;
     * granting one takes a list from the API server. No request is made under the lock, so a large experiment does not
     * delay others.
     */
    Decision admit(
            QueueEntry asking, List<NodeRun> cached, Function<String, NodeRun> draft, Consumer<List<NodeRun>> create) {
        long endedBeforeList;

        synchronized (this) {
            Decision decision = decide(asking, cached, ended);
            if (decision.admitted().isEmpty()) {
                return cached.isEmpty() && listedReason != null ? new Decision(List.of(), listedReason) : decision;
            }
            endedBeforeList = ended;
        }
        List<NodeRun> open = listOpen.get();
        Decision decision;
        Reservation reservation;
        synchronized (this) {
            decision = decide(asking, open, endedBeforeList);
            listedReason = decision.admitted().isEmpty() ? decision.reason() : null;
            if (decision.admitted().isEmpty()) {
                return decision;
            }
            reservation =
                    new Reservation(decision.admitted().stream().map(draft).toList());
            reservations.add(reservation);
            keepWaiting(asking, decision.admitted());
        }
        try {
            create.accept(reservation.runs);
        } finally {
            end(reservation);
        }
        return decision;
    }

    private Decision decide(QueueEntry asking, List<NodeRun> listed, long endedBeforeList) {
        Instant now = clock.instant();
        waiting.values().removeIf(asked -> asked.at.plus(ENTRY_EXPIRY).isBefore(now));
        reservations.removeIf(reservation -> reservation.keepUntil.isBefore(now));
        keepWaiting(asking, List.of());
        Map<String, NodeRun> open = new HashMap<>();
        reservations.stream()
                .filter(reservation -> reservation.endedAs > endedBeforeList)
                .forEach(held ->
                        held.runs.forEach(run -> open.put(run.getMetadata().getName(), run)));
        listed.forEach(run -> open.put(run.getMetadata().getName(), run));
        return QueuePolicy.decide(
                asking, waiting.values().stream().map(Request::entry).toList(), List.copyOf(open.values()), limit);
    }

    private void keepWaiting(QueueEntry asking, List<String> admitted) {
        List<String> remaining = new ArrayList<>(asking.nodes());
        remaining.removeAll(Set.copyOf(admitted));
        Request request = new Request(asking.withNodes(remaining), clock.instant());
        waiting.compute(asking.uid(), (_, _) -> remaining.isEmpty() ? null : request);
    }

    private synchronized void end(Reservation reservation) {
        reservation.endedAs = ++ended;
        reservation.keepUntil = clock.instant().plus(RESERVATION_KEPT);
    }

    void leave(String uid) {
        waiting.remove(uid);
    }
}
