package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** When this kube-proxy would repair this flush by itself. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Prediction(
        @JsonPropertyDescription("What it takes for kube-proxy to repair the flush.")
        Heals heals,

        @JsonPropertyDescription("The longest that the repair takes on an idle cluster. Absent when there is no bound.")
        @Nullable
        String within,

        @JsonPropertyDescription("The mechanism behind the prediction.")
        String why,

        @JsonPropertyDescription("True when this kube-proxy is newer than any whose source the prediction rests on.")
        boolean extrapolated) {

    /** What it takes for kube-proxy to repair a flush. */
    public enum Heals {
        WithinSyncPeriod,
        AtNextChange,
        AtFullSync,
        Never,
        Unknown
    }
}
