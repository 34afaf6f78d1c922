package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.AbortSignal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Optional;
import org.jboss.logging.Logger;

/**
 * Asks for a run's abort while it lasts, beside the watch, and for the stop switch. A watch that ends while the conntrack table is full cannot
 * connect again, but these requests keep using, and keep alive, the connection that is already open.
 */
public final class AbortPoller implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(AbortPoller.class);
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private volatile boolean closed;

    public AbortPoller(
            KubernetesClient client, StopSwitch stopSwitch, NodeRun run, AbortSignal stop, MonotonicClock clock) {
        Thread.ofPlatform().name("abort-poll").daemon().start(() -> {
            for (clock.sleep(INTERVAL); !closed; clock.sleep(INTERVAL)) {
                try {
                    NodeRun now = client.resources(NodeRun.class)
                            .withName(run.getMetadata().getName())
                            .get();
                    (now == null ? Optional.of(Termination.aborted(Reason.Deleted)) : now.requestedEnding())
                            .or(() -> run.getSpec().disturbs() && stopSwitch.isOn()
                                    ? Optional.of(Termination.aborted(Reason.Stopped))
                                    : Optional.empty())
                            .ifPresent(stop::request);
                } catch (KubernetesClientException e) {
                    LOG.debug("Could not ask for an abort", e);
                }
            }
        });
    }

    @Override
    public void close() {
        closed = true;
    }
}
