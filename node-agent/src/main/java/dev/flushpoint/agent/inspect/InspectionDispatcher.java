package dev.flushpoint.agent.inspect;

import dev.failsafe.Failsafe;
import dev.failsafe.Fallback;
import dev.failsafe.RetryPolicy;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.kube.OnChange;
import dev.flushpoint.agent.kube.OnDemandWatch;
import dev.flushpoint.agent.kube.WorkNotices;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Takes this node's NodeInspections as they arrive, even during a run, and stores their answers. */
public final class InspectionDispatcher implements InspectionWorker.Store {
    private static final Logger LOG = Logger.getLogger(InspectionDispatcher.class);

    /** No diagnosis waits longer than two minutes for an answer. */
    private static final RetryPolicy<Boolean> RETRY = RetryPolicy.<Boolean>builder()
            .handle(KubernetesClientException.class)
            .withDelay(Duration.ofSeconds(1))
            .withMaxDuration(Duration.ofMinutes(2))
            .withMaxRetries(-1)
            .onFailedAttempt(
                    failed -> LOG.warnf("Could not write a NodeInspection's status: %s", failed.getLastException()))
            .build();

    private final KubernetesClient client;
    private final String node;
    private final InspectionWorker worker;
    private final OnDemandWatch<NodeInspection> watch;
    private Set<String> taken = Set.of();

    public InspectionDispatcher(
            KubernetesClient client, String node, WorkNotices notices, InspectionContext context, boolean tracing) {
        this.client = client;
        this.node = node;
        worker = new InspectionWorker(this, context, tracing);
        watch = new OnDemandWatch<>(notices, Names.NEW_INSPECTION, OnDemandWatch.IDLE_TIME, this::startInformer);
    }

    private SharedIndexInformer<NodeInspection> startInformer(Runnable changed) {
        return client.resources(NodeInspection.class)
                .withLabel(Names.NODE, Names.labelValue(node))
                .runnableInformer(0)
                .exceptionHandler((_, _) -> true)
                .addEventHandler(new OnChange<>(changed))
                .run();
    }

    public void start() {
        Threads.startCritical("inspections", () -> {
            for (watch.open(); ; watch.awaitChange(_ -> true)) {
                List<NodeInspection> pending = watch.items().stream()
                        .filter(each -> each.getSpec().node().equals(node)
                                && each.getStatus().phase() == Phase.Pending)
                        .sorted(Comparator.comparing(each -> each.getMetadata().getCreationTimestamp()))
                        .toList();
                // An inspection stays Pending in the cache for a moment after it was taken.
                pending.stream()
                        .filter(each -> !taken.contains(each.getMetadata().getUid()))
                        .forEach(worker::take);
                taken = pending.stream()
                        .map(each -> each.getMetadata().getUid())
                        .collect(Collectors.toSet());
            }
        });
    }

    public boolean watching() {
        return watch.working();
    }

    @Override
    public boolean holds(NodeInspection inspection) {
        return watch.items().stream()
                .anyMatch(each -> each.getMetadata()
                        .getName()
                        .equals(inspection.getMetadata().getName()));
    }

    @Override
    public boolean write(NodeInspection inspection, Phase expected, NodeInspectionStatus status) {
        Consumer<NodeInspection> update = stored -> client.resource(stored).updateStatus();
        return write(client.resource(inspection)::get, update, expected, status);
    }

    /** Retries until the status is stored. False if the inspection is gone, or has left the expected phase. */
    static boolean write(
            Supplier<@Nullable NodeInspection> read,
            Consumer<NodeInspection> update,
            Phase expected,
            NodeInspectionStatus status) {
        return Failsafe.with(Fallback.of(false), RETRY).get(attempt -> {
            NodeInspection stored = read.get();
            if (stored == null || stored.getStatus().phase() != expected) {
                // An earlier attempt may have been stored although its response was lost.
                return stored != null && attempt.isRetry() && stored.getStatus().equals(status);
            }
            stored.setStatus(status);
            update.accept(stored);
            return true;
        });
    }
}
