package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** The spec fields that all experiments share. */
public interface ExperimentSpec extends RunSettings {
    @Required
    @JsonPropertyDescription("Where to inject the fault: names, or selector with count. A node must be labelled "
            + Names.ALLOW_FAULTS + "=true.")
    NodeChoice nodes();

    @DurationBetween(min = "0s", max = "87600h")
    @JsonPropertyDescription(
            "Delete the experiment this long after it ends. By default it stays. Under GitOps a deleted experiment comes back and runs again.")
    @Nullable
    String ttlAfterFinished();

    @JsonPropertyDescription(
            "Set to true to stop and restore at once. The only field that can change, and only one way.")
    @Nullable
    Boolean abort();
}
