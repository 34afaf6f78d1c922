package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.Poll;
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
import java.time.Duration;
import java.util.Comparator;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.jboss.logging.Logger;

/** Claims this node's NodeInspections as they come, and answers them one at a time and beside any experiment. */
public final class InspectionDispatcher {
    private static final Logger LOG = Logger.getLogger(InspectionDispatcher.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** No diagnosis waits longer for an answer. */
    private static final Duration GIVE_UP = Duration.ofMinutes(2);

    private final KubernetesClient client;
    private final String node;
    private final ProxyFinder finder;
    private final SharedIndexInformer<NodeInspection> orders;
    private final ExecutorService answering = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("inspector").daemon().factory());
    private final Semaphore news = new Semaphore(0);

    public InspectionDispatcher(KubernetesClient client, String node, ProxyFinder finder) {
        this.client = client;
        this.node = node;
        this.finder = finder;
        orders = client.resources(NodeInspection.class)
                .withLabel(Names.NODE, Names.labelValue(node))
                .runnableInformer(0)
                .exceptionHandler((_, _) -> true)
                .addEventHandler(new OnChange<>(news::release));
    }

    public void start() {
        Threads.vital("inspections", () -> {
            orders.run();
            while (true) {
                news.acquireUninterruptibly();
                orders.getStore().list().stream()
                        .filter(order -> order.getSpec().node().equals(node)
                                && order.getStatus().phase() == Phase.Pending)
                        .min(Comparator.comparing(order -> order.getMetadata().getCreationTimestamp()))
                        .ifPresent(this::take);
            }
        });
    }

    public boolean watching() {
        return orders.hasSynced() && orders.isWatching();
    }

    private void take(NodeInspection order) {
        if (write(order, Phase.Pending, NodeInspectionStatus.in(Phase.Running, null))) {
            answering.execute(() -> {
                // A diagnosis that has given up has deleted its orders.
                if (orders.getStore().get(order) != null) {
                    write(order, Phase.Running, answer(order.getSpec()));
                }
            });
        }
    }

    /** Tries until the write is stored. Returns false if the inspection is gone, or no longer in the expected phase. */
    private boolean write(NodeInspection order, Phase expected, NodeInspectionStatus answers) {
        for (long start = System.nanoTime(); Poll.since(start).compareTo(GIVE_UP) < 0; Poll.sleep(RETRY)) {
            try {
                NodeInspection stored = client.resource(order).get();
                if (stored == null || stored.getStatus().phase() != expected) {
                    return false;
                }
                stored.setStatus(answers);
                client.resource(stored).updateStatus();
                return true;
            } catch (KubernetesClientException e) {
                LOG.warnf(
                        "%s: could not write the status, and will try again: %s",
                        order.getMetadata().getName(), e.getMessage());
            }
        }
        return false;
    }

    private NodeInspectionStatus answer(NodeInspectionSpec questions) {
        String namespace = questions.service().namespace();
        String name = questions.service().name();
        try {
            return new Inspector(
                            questions,
                            finder,
                            () -> DesiredRoutesBuilder.of(
                                    node,
                                    PagedList.services(client, namespace, name),
                                    PagedList.slices(client, namespace, name)),
                            NodeAddresses.of(client.nodes().withName(node).require()))
                    .answers();
        } catch (RuntimeException e) {
            // The cause can quote other namespaces' rules, so it goes only to the log.
            LOG.warnf("Could not inspect %s: %s", questions.service().qualifiedName(), e.toString());
            return NodeInspectionStatus.in(
                    Phase.Completed, "its agent failed; an administrator finds the cause in that agent's log");
        }
    }
}
