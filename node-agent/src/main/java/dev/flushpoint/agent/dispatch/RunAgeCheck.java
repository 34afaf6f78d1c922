package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;

/** Refuses an old NodeRun. After an outage of the agent and the operator, its author may no longer want the fault. */
final class RunAgeCheck {
    private static final Duration OLDEST = Duration.ofMinutes(1);

    private RunAgeCheck() {}

    /**
     * Both times are the API server's, so the node's clock does not matter.
     *
     * @param claimed the run as the API server returned it from the claim, which is its latest write
     * @throws Refusal if the run was claimed too long after its creation
     */
    static void check(NodeRun claimed) {
        ObjectMeta metadata = claimed.getMetadata();
        Instant claimedAt = metadata.getManagedFields().stream()
                .filter(write -> write.getTime() != null)
                .map(write -> Instant.parse(write.getTime()))
                .max(Comparator.naturalOrder())
                .orElseGet(Instant::now);
        Duration age = Duration.between(Instant.parse(metadata.getCreationTimestamp()), claimedAt);
        if (age.compareTo(OLDEST) > 0) {
            throw new Refusal(
                    Reason.OrderTooOld,
                    "The NodeRun was %s old when the agent saw it, and the agent starts none older than %s. Create the experiment again."
                            .formatted(Durations.format(age), Durations.format(OLDEST)));
        }
    }
}
