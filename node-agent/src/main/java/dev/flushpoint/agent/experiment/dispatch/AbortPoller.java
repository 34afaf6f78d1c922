package dev.flushpoint.agent.experiment.dispatch;

import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;

/**
 * Polls a running NodeRun for an abort, and the stop switch. The NodeRun watch cannot reconnect while the conntrack
 * table is full, but these requests reuse the open connection and keep it alive.
 */
final class AbortPoller implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(AbortPoller.class);
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private volatile boolean closed;

    /** @param stopped whether the stop switch is on */
    AbortPoller(
            KubernetesClient client, BooleanSupplier stopped, NodeRun run, AbortSignal abort, MonotonicClock clock) {
        Thread.ofPlatform().name("abort-poll").daemon().start(() -> {
            for (clock.sleep(INTERVAL); !closed; clock.sleep(INTERVAL)) {
                try {
                    NodeRun now = client.resources(NodeRun.class)
                            .withName(run.getMetadata().getName())
                            .get();
                    (now == null ? Optional.of(Termination.aborted(Reason.Deleted)) : now.requestedEnding())
                            .or(() -> run.getSpec().disturbs() && stopped.getAsBoolean()
                                    ? Optional.of(Termination.aborted(Reason.Stopped))
                                    : Optional.empty())
                            .ifPresent(abort::request);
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
