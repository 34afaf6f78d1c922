package dev.flushpoint.agent.kube;

import dev.failsafe.Failsafe;
import dev.failsafe.Fallback;
import dev.failsafe.RetryPolicy;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.inspect.InspectionContext;
import dev.flushpoint.agent.inspect.Inspector;
import dev.flushpoint.agent.inspect.TraceInspection;
import dev.flushpoint.agent.pod.Echoes;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Claims this node's NodeInspections as they arrive, even during a run. It answers them one at a time, except for
 * traces, which other nodes are waiting for.
 */
public final class InspectionDispatcher {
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

    private static final Duration LONGEST_ECHO = Duration.ofMinutes(3);
    private static final int MOST_TRACES = 4;

    private final KubernetesClient client;
    private final String node;
    private final InspectionContext context;
    private final boolean tracing;
    private final Echoes echoes = new Echoes();
    private final Semaphore traces = new Semaphore(MOST_TRACES);
    private final SharedIndexInformer<NodeInspection> informer;
    private final ExecutorService answering = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("inspector").daemon().factory());
    private final Semaphore changeSignal = new Semaphore(0);
    private Set<String> taken = Set.of();

    public InspectionDispatcher(KubernetesClient client, String node, InspectionContext context, boolean tracing) {
        this.client = client;
        this.node = node;
        this.context = context;
        this.tracing = tracing;
        informer = client.resources(NodeInspection.class)
                .withLabel(Names.NODE, Names.labelValue(node))
                .runnableInformer(0)
                .exceptionHandler((_, _) -> true)
                .addEventHandler(new OnChange<>(changeSignal::release));
    }

    public void start() {
        Threads.startCritical("inspections", () -> {
            informer.run();
            while (true) {
                changeSignal.acquireUninterruptibly();
                List<NodeInspection> pending = informer.getStore().list().stream()
                        .filter(each -> each.getSpec().node().equals(node)
                                && each.getStatus().phase() == Phase.Pending)
                        .sorted(Comparator.comparing(each -> each.getMetadata().getCreationTimestamp()))
                        .toList();
                // An inspection stays Pending in the cache for a moment after it was taken.
                pending.stream()
                        .filter(each -> !taken.contains(each.getMetadata().getUid()))
                        .forEach(this::take);
                taken = pending.stream()
                        .map(each -> each.getMetadata().getUid())
                        .collect(Collectors.toSet());
            }
        });
    }

    public boolean watching() {
        return informer.hasSynced() && informer.isWatching();
    }

    /** Other nodes start to send once an inspection is Running, so its echoes and its trace must be ready by then. */
    private void take(NodeInspection inspection) {
        PacketSpec packets = inspection.getSpec().packets();
        long start = context.clock().now();
        BooleanSupplier wanted = () ->
                informer.getStore().get(inspection) != null && !context.clock().elapsed(LONGEST_ECHO, start);

        try {
            List<String> echoing = packets == null ? List.of() : echoes.start(packets, context.pods(), wanted);
            if (packets != null && packets.trace() != null) {
                startTrace(inspection, echoing);
            } else if (claim(inspection, echoing)) {
                answering.execute(() -> {
                    // A diagnosis that has timed out has deleted its NodeInspections.
                    if (informer.getStore().get(inspection) != null) {
                        answer(inspection, echoing, () -> new Inspector(inspection.getSpec(), context).inspect());
                    }
                });
            }
        } catch (RuntimeException e) {
            write(inspection, Phase.Pending, failed(inspection, e));
        }
    }

    private void startTrace(NodeInspection inspection, List<String> echoing) {
        if (!tracing || !traces.tryAcquire()) {
            String why = tracing ? "it is busy with other traces" : "tracing is turned off";
            write(inspection, Phase.Pending, NodeInspectionStatus.in(Phase.Completed, why));
            return;
        }
        Thread.ofPlatform().name("trace").daemon().start(() -> {
            try (TraceInspection trace = new TraceInspection(inspection.getSpec(), context)) {
                if (claim(inspection, echoing)) {
                    answer(
                            inspection,
                            echoing,
                            () -> trace.finish(inspection.getMetadata().getName()));
                }
            } catch (Refusal e) {
                write(inspection, Phase.Pending, NodeInspectionStatus.in(Phase.Completed, e.getMessage()));
            } catch (RuntimeException e) {
                write(inspection, Phase.Pending, failed(inspection, e));
            } finally {
                traces.release();
            }
        });
    }

    private boolean claim(NodeInspection inspection, List<String> echoing) {
        return write(
                inspection,
                Phase.Pending,
                NodeInspectionStatus.in(Phase.Running, null).withEchoing(echoing));
    }

    private boolean write(NodeInspection inspection, Phase expected, NodeInspectionStatus status) {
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

    private void answer(NodeInspection inspection, List<String> echoing, Supplier<NodeInspectionStatus> work) {
        NodeInspectionStatus answer;
        try {
            answer = work.get();
        } catch (RuntimeException e) {
            answer = failed(inspection, e);
        }
        write(inspection, Phase.Running, answer.withEchoing(echoing));
    }

    /** The cause can quote other namespaces' rules, so it goes only to the log. */
    private static NodeInspectionStatus failed(NodeInspection inspection, RuntimeException cause) {
        LOG.warnf(cause, "Could not inspect %s", inspection.getSpec().service().qualifiedName());
        return NodeInspectionStatus.in(
                Phase.Completed, "its agent failed; an administrator finds the cause in that agent's log");
    }
}
