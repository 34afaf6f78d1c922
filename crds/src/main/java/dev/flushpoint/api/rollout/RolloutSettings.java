package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.Durations;
import io.fabric8.generator.annotation.Required;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rollout's own fields, which the experiment and its NodeRuns share. */
public interface RolloutSettings {
    /** The pods that each node follows one by one: the first by name. */
    int PODS_FOLLOWED = 16;

    @Required
    @JsonPropertyDescription(
            "EvictOne evicts one Ready pod, within its disruption budget. Restart does what 'kubectl rollout restart' does to the Deployment.")
    RolloutAction action();

    @DurationBetween(min = "5s", max = "24h")
    @JsonPropertyDescription("The longest time to observe. Default: 2m.")
    @Nullable
    String timeout();

    default Duration length() {
        return Durations.parseOr(timeout(), Duration.ofMinutes(2));
    }

    default Optional<String> overLimit(Duration longestFault) {
        return timeout() == null ? Optional.empty() : Durations.overLimit("timeout", length(), longestFault);
    }
}
