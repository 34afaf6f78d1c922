package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.TaskSpec;
import org.jspecify.annotations.Nullable;

/** The rollout in a NodeRun, which only observes it. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RolloutRunSpec(RolloutAction action, @Nullable String timeout) implements RolloutSettings, TaskSpec {
    @Override
    public boolean changesNode() {
        return false;
    }
}
