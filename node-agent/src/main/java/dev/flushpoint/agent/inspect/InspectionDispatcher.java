package dev.flushpoint.agent.inspect;

import dev.flushpoint.agent.Backoff;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.OnChange;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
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
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final Backoff RETRY = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(1));

    private final KubernetesClient client;
    private final String node;
    private final InspectionWorker worker;
    private final MonotonicClock clock;
    private final MonitorLoop loop = new MonitorLoop("inspections", this::takePending);
    private final SharedIndexInformer<NodeInspection> watch;
    private Set<String> taken = Set.of();

    public InspectionDispatcher(KubernetesClient client, String node, InspectionContext context, boolean tracing) {
        this.client = client;
        this.node = node;
        worker = new InspectionWorker(this, context, tracing);
        clock = context.clock();
        watch = client.resources(NodeInspection.class)
                .withLabel(Names.NODE, Names.labelValue(node))
                .runnableInformer(0)
                .exceptionHandler((_, _) -> true)
                .addEventHandler(new OnChange<>(loop::wake));
    }

    public void start() {
        var _ = watch.start();
        loop.start();
    }

    private Duration takePending() {
        List<NodeInspection> pending = watch.getStore().list().stream()
                .filter(each ->
                        each.getSpec().node().equals(node) && each.getStatus().phase() == Phase.Pending)
                .sorted(Comparator.comparing(each -> each.getMetadata().getCreationTimestamp()))
                .toList();
        // An inspection stays Pending in the cache for a moment after it was taken.
        pending.stream()
                .filter(each -> !taken.contains(each.getMetadata().getUid()))
                .forEach(worker::take);
        taken = pending.stream().map(each -> each.getMetadata().getUid()).collect(Collectors.toSet());
        return MonitorLoop.UNTIL_WOKEN;
    }

    public boolean watching() {
        return watch.hasSynced() && watch.isWatching();
    }

    @Override
    public boolean holds(NodeInspection inspection) {
        return watch.getStore().get(inspection) != null;
    }

    @Override
    public boolean write(NodeInspection inspection, Phase expected, NodeInspectionStatus status) {
        Consumer<NodeInspection> update = stored -> client.resource(stored).updateStatus();
        return write(client.resource(inspection)::get, update, expected, status, clock);
    }

    /** Retries until the status is stored. False if the inspection is gone, or has left the expected phase. */
    static boolean write(
            Supplier<@Nullable NodeInspection> read,
            Consumer<NodeInspection> update,
            Phase expected,
            NodeInspectionStatus status,
            MonotonicClock clock) {
        long start = clock.now();
        for (int failures = 0; !clock.elapsed(PATIENCE, start); clock.sleep(RETRY.after(++failures))) {
            try {
                NodeInspection stored = read.get();
                if (stored == null || stored.getStatus().phase() != expected) {
                    // An earlier attempt may have been stored although its response was lost.
                    return stored != null && failures > 0 && stored.getStatus().equals(status);
                }
                stored.setStatus(status);
                update.accept(stored);
                return true;
            } catch (KubernetesClientException e) {
                LOG.warnf("Could not write a NodeInspection's status: %s", e.toString());
            }
        }
        return false;
    }
}
