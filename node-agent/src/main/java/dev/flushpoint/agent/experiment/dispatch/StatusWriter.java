package dev.flushpoint.agent.experiment.dispatch;

import dev.flushpoint.agent.Backoff;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Writes NodeRun statuses from its own thread, and retries on failure. Only a run's latest status is kept. */
final class StatusWriter {
    private static final Logger LOG = Logger.getLogger(StatusWriter.class);
    private static final Backoff RETRY = new Backoff(Duration.ofMillis(10), Duration.ofSeconds(1));

    private final KubernetesClient client;
    private final MonotonicClock clock;
    private final Map<Key, NodeRunStatus> pending = new ConcurrentHashMap<>();
    private final MonitorLoop loop = new MonitorLoop("status", this::deliverPending);
    private int failures;

    private record Key(String name, String uid) {}

    StatusWriter(KubernetesClient client, MonotonicClock clock) {
        this.clock = clock;
        this.client = client;
    }

    void start() {
        loop.start();
    }

    RunStatusReporter reportOn(NodeRun run) {
        Key key = new Key(run.getMetadata().getName(), run.getMetadata().getUid());
        return new RunStatusReporter(key.name, run.getStatus(), status -> {
            pending.put(key, status);
            loop.wake();
        });
    }

    /**
     * Claims a run, unless the run has changed since it was read. The operator withdraws a run with the same
     * conditional write, so only one of the two can succeed.
     */
    NodeRun claim(NodeRun run) {
        run.setStatus(run.getStatus().in(Phase.Running));
        return client.resource(run).updateStatus();
    }

    void flush(Duration timeout) {
        clock.until(timeout, pending::isEmpty);
    }

    private Duration deliverPending() {
        // Changes come in bursts.
        clock.sleep(Duration.ofMillis(10));
        pending.forEach(this::deliver);
        failures = pending.isEmpty() ? 0 : failures + 1;
        return failures == 0 ? MonitorLoop.UNTIL_WOKEN : RETRY.after(failures);
    }

    private void deliver(Key run, NodeRunStatus status) {
        try {
            NodeRun stored = client.resources(NodeRun.class).withName(run.name).get();
            if (stored != null && stored.getMetadata().getUid().equals(run.uid)) {
                // Reconciled is the operator's condition.
                stored.setStatus(status.withConditions(Stream.concat(
                                Condition.without(status.conditions(), ConditionType.Reconciled).stream(),
                                stored.getStatus().condition(ConditionType.Reconciled).stream())
                        .toList()));
                client.resource(stored).updateStatus();
            }
            pending.remove(run, status);
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                LOG.warnf("%s: could not write the status, and will try again: %s", run.name, e.getMessage());
            }
        }
    }
}
