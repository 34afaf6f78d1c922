package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.TaskSpec;
import io.fabric8.generator.annotation.Required;

/** Makes a NodeRun the witness of another. */
public record WitnessRunSpec(
        @Required @JsonPropertyDescription("The NodeRun that injects the fault.")
        String run,

        @Required @JsonPropertyDescription("The faulted node, whose NodePort is probed.")
        String node)
        implements TaskSpec {
    @Override
    public boolean changesNode() {
        return false;
    }
}
