package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.inspect.Inspector;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.Answers;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.Questions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.Comparator;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.jboss.logging.Logger;

/** Claims this node's NodeInspections as they come, and answers them one at a time and beside any experiment. */
public final class Inspections {
    private static final Logger LOG = Logger.getLogger(Inspections.class);

    private final KubernetesClient client;
    private final String node;
    private final ProxyFinder finder;
    private final ExecutorService answering = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("inspector").daemon().factory());
    private final Semaphore news = new Semaphore(0);

    public Inspections(KubernetesClient client, String node, ProxyFinder finder) {
        this.client = client;
        this.node = node;
        this.finder = finder;
    }

    public void start() {
        Threads.vital("inspections", () -> {
            SharedIndexInformer<NodeInspection> orders = client.resources(NodeInspection.class)
                    .withLabel(Names.NODE, Names.labelValue(node))
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .addEventHandler(new OnChange<>(news::release))
                    .run();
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

    private void take(NodeInspection seen) {
        write(seen, Answers.in(Phase.Running, null))
                .ifPresent(order -> answering.execute(() -> {
                    // A diagnosis that has given up has deleted its orders.
                    if (client.resource(order).get() != null) {
                        write(order, answer(order.getSpec()));
                    }
                }));
    }

    private Optional<NodeInspection> write(NodeInspection seen, Answers answers) {
        try {
            NodeInspection order = client.getKubernetesSerialization().clone(seen);
            order.setStatus(answers);
            return Optional.of(client.resource(order).updateStatus());
        } catch (KubernetesClientException e) {
            LOG.debugf("%s was not answered: %s", seen.getMetadata().getName(), e.getMessage());
            return Optional.empty();
        }
    }

    private Answers answer(Questions questions) {
        String namespace = questions.service().namespace();
        String name = questions.service().name();
        try {
            return new Inspector(
                            questions,
                            finder,
                            () -> ExpectedRoutes.of(
                                    node,
                                    Listing.services(client, namespace, name),
                                    Listing.slices(client, namespace, name)),
                            NodeAddresses.of(client.nodes().withName(node).require()))
                    .answers();
        } catch (RuntimeException e) {
            // The cause can quote other namespaces' rules, so it goes only to the log.
            LOG.warnf("Could not inspect %s: %s", questions.service().qualifiedName(), e.toString());
            return Answers.in(
                    Phase.Completed, "its agent failed; an administrator finds the cause in that agent's log");
        }
    }
}
