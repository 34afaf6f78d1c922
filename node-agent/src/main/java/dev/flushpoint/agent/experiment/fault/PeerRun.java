package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.api.Phase;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The other NodeRun of a pair: a faulted node's witness, or the run that a witness observes. The two communicate only
 * through their status.
 *
 * @param read returns the peer's status, or empty if the status cannot be read now
 */
public record PeerRun(Supplier<Optional<NodeRunStatus>> read, MonotonicClock clock) {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(150);

    public static PeerRun of(KubernetesClient client, String name, MonotonicClock clock) {
        return new PeerRun(() -> statusOf(client, name), clock);
    }

    private static Optional<NodeRunStatus> statusOf(KubernetesClient client, String name) {
        try {
            NodeRun run = client.resources(NodeRun.class).withName(name).get();
            return Optional.ofNullable(run).map(NodeRun::getStatus);
        } catch (KubernetesClientException unreachable) {
            return Optional.empty();
        }
    }

    /** Waits until the status passes the test, or the run has completed. Empty if neither happens in time. */
    public Optional<NodeRunStatus> await(Duration timeout, Runnable meanwhile, Predicate<NodeRunStatus> test) {
        long start = clock.now();
        do {
            meanwhile.run();
            Optional<NodeRunStatus> status =
                    read.get().filter(seen -> test.test(seen) || seen.phase() == Phase.Completed);
            if (status.isPresent()) {
                return status;
            }
            clock.sleep(POLL_INTERVAL);
        } while (!clock.elapsed(timeout, start));
        return Optional.empty();
    }
}
