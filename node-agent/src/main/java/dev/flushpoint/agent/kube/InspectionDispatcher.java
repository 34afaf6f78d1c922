package dev.flushpoint.agent.kube;

import dev.failsafe.Failsafe;
import dev.failsafe.Fallback;
import dev.failsafe.RetryPolicy;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.inspect.Inspector;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Claims this node's NodeInspections as they arrive, and answers them one at a time, even during a run. */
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

    private final KubernetesClient client;
    private final String node;
    private final ProxyFinder finder;
    private final KubernetesClusterApi cluster;
    private final SharedIndexInformer<NodeInspection> informer;
    private final ExecutorService answering = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("inspector").daemon().factory());
    private final Semaphore changeSignal = new Semaphore(0);

    public InspectionDispatcher(
            KubernetesClient client, String node, ProxyFinder finder, KubernetesClusterApi cluster) {
        this.cluster = cluster;
        this.client = client;
        this.node = node;
        this.finder = finder;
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
                informer.getStore().list().stream()
                        .filter(each -> each.getSpec().node().equals(node)
                                && each.getStatus().phase() == Phase.Pending)
                        .min(Comparator.comparing(each -> each.getMetadata().getCreationTimestamp()))
                        .ifPresent(this::take);
            }
        });
    }

    public boolean watching() {
        return informer.hasSynced() && informer.isWatching();
    }

    private void take(NodeInspection inspection) {
        if (write(inspection, Phase.Pending, NodeInspectionStatus.in(Phase.Running, null))) {
            answering.execute(() -> {
                // A diagnosis that has timed out has deleted its NodeInspections.
                if (informer.getStore().get(inspection) != null) {
                    write(inspection, Phase.Running, answer(inspection.getSpec()));
                }
            });
        }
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

    private NodeInspectionStatus answer(NodeInspectionSpec spec) {
        String namespace = spec.service().namespace();
        String name = spec.service().name();
        try {
            List<InetAddress> addresses = KubernetesClusterApi.internalAddresses(
                    client.nodes().withName(node).require());
            return new Inspector(spec, finder, () -> cluster.routesOf(namespace, name), addresses).inspect();
        } catch (RuntimeException e) {
            // The cause can quote other namespaces' rules, so it goes only to the log.
            LOG.warnf("Could not inspect %s: %s", spec.service().qualifiedName(), e.toString());
            return NodeInspectionStatus.in(
                    Phase.Completed, "its agent failed; an administrator finds the cause in that agent's log");
        }
    }
}
