package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;

/** An order that has waited out an outage of the agent and the operator is not what its author would ask for now. */
public final class RunAgeCheck {
    private static final Duration OLDEST = Duration.ofMinutes(1);

    private RunAgeCheck() {}

    /**
     * Both times are the API server's, so the node's clock does not matter.
     *
     * @param claimed the run as the API server returned it from the claim, which is its latest write
     * @throws Refusal if it was claimed too long after it was made
     */
    public static void check(NodeRun claimed) {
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
                    "The order was %s old when the agent saw it, and none older than %s is started. Create the experiment again."
                            .formatted(Durations.format(age), Durations.format(OLDEST)));
        }
    }
}
