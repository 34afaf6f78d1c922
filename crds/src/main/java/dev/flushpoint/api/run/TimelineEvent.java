package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;

/** One entry of a NodeRun's timeline. */
public record TimelineEvent(
        @Required @JsonPropertyDescription("What happened.") Kind kind,

        @Required @JsonPropertyDescription("When, by the node's clock.")
        String time,

        @Required @JsonPropertyDescription("The details.") String message) {

    /** The steps of the lifecycle. */
    public enum Kind {
        Accepted,
        Baseline,
        Injected,
        Recovered,
        Measured,

        Restored
    }
}
