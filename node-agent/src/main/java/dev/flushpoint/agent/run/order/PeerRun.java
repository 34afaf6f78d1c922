package dev.flushpoint.agent.run.order;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;

/** The other run of a pair: a faulted node's witness, or the run that a witness watches. They meet only in the API. */
public record PeerRun(KubernetesClient client, String name) {
    private static final Duration REST = Duration.ofMillis(150);

    /** Waits until its status passes the test, or it has ended. Empty if neither is seen in time. */
    public Optional<NodeRunStatus> await(Duration patience, Runnable meanwhile, Predicate<NodeRunStatus> test) {
        long start = System.nanoTime();
        do {
            meanwhile.run();
            Optional<NodeRunStatus> status =
                    status().filter(seen -> test.test(seen) || seen.phase() == Phase.Completed);
            if (status.isPresent()) {
                return status;
            }
            Poll.sleep(REST);
        } while (Poll.since(start).compareTo(patience) < 0);
        return Optional.empty();
    }

    private Optional<NodeRunStatus> status() {
        try {
            return Optional.ofNullable(
                            client.resources(NodeRun.class).withName(name).get())
                    .map(NodeRun::getStatus);
        } catch (KubernetesClientException unreachable) {
            return Optional.empty();
        }
    }
}
