package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The limit on nodes under fault, across all kinds. A NodeRun holds its place from its creation until it has settled. */
@Singleton
public final class Slots {

    /** A waiter that has stopped asking must not block the line. */
    private static final Duration FORGET = Duration.ofSeconds(10);

    private final KubernetesClient client;
    private final int limit;
    private final Clock clock;
    private final Map<String, Asked> waiting = new ConcurrentHashMap<>();

    /** The version of the run that was ordered last. Null at first, and when an order's fate is unknown. */
    private @Nullable String ordered;

    private record Asked(Admission.Waiter waiter, Instant at) {}

    Slots(KubernetesClient client, OperatorConfig config, Clock clock, MeterRegistry metrics) {
        this.client = client;
        this.limit = config.maxFaultedNodes();
        this.clock = clock;
        Gauge.builder("flushpoint.experiments.queued", waiting, Map::size)
                .description("Experiments that wait for a node")
                .register(metrics);
    }

    /**
     * Calls {@code order} for each node that may start now. A cache can only say no: a yes rests on the API server's own
     * list, read and acted on under one lock.
     */
    synchronized Admission.Decision admit(
            Admission.Waiter asking, List<NodeRun> cached, Function<String, NodeRun> order) {
        Instant now = clock.instant();
        waiting.values().removeIf(asked -> asked.at.plus(FORGET).isBefore(now));
        waiting.remove(asking.uid());
        List<Admission.Waiter> others =
                waiting.values().stream().map(Asked::waiter).toList();
        Admission.Decision decision = Admission.decide(asking, others, cached, limit);
        if (!decision.admitted().isEmpty()) {
            decision = Admission.decide(asking, others, open(), limit);
        }
        List<String> admitted = decision.admitted();
        for (String node : admitted) {
            ordered = null;
            ordered = order.apply(node).getMetadata().getResourceVersion();
        }
        List<String> rest =
                asking.nodes().stream().filter(node -> !admitted.contains(node)).toList();
        if (!rest.isEmpty()) {
            waiting.put(
                    asking.uid(),
                    new Asked(
                            new Admission.Waiter(
                                    asking.uid(),
                                    asking.name(),
                                    asking.created(),
                                    asking.harmless(),
                                    asking.together(),
                                    asking.witness(),
                                    rest),
                            now));
        }
        return decision;
    }

    /**
     * At least as new as the last order. Asking for the very newest makes an API server before 1.31, or one with an old
     * etcd, read every finished run from its storage.
     */
    private List<NodeRun> open() {
        ListOptions options = new ListOptions();
        if (ordered != null) {
            options.setResourceVersion(ordered);
            options.setResourceVersionMatch("NotOlderThan");
        }
        ordered = null;
        return client.resources(NodeRun.class)
                .withLabel(Names.OPEN)
                .list(options)
                .getItems();
    }

    void leave(String uid) {
        waiting.remove(uid);
    }
}
