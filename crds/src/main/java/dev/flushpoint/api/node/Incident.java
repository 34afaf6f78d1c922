package dev.flushpoint.api.node;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.flush.Prediction;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A time in which a node's rules differed from the API. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Incident(
        @JsonPropertyDescription(
                "RulesLost: something changed the kernel. ProxyStalled: the API changed and the kernel did not. LeftoverRules: another mode's or backend's rules are there.")
        Cause cause,

        @JsonPropertyDescription("When the difference was first seen, by the node's clock.")
        String startedAt,

        @JsonPropertyDescription("What differed.") String message,

        @JsonPropertyDescription("How many Services were affected.")
        int servicesHit,

        @JsonPropertyDescription("The first 10 affected Services.")
        List<String> services,

        @JsonPropertyDescription("When kube-proxy would repair the rules by itself.") @Nullable
        Prediction prediction,

        @JsonPropertyDescription("Who changed the rules.") @Nullable
        Writer writer,

        @JsonPropertyDescription("The Flushpoint experiment that caused the incident, if any.") @Nullable
        String experiment,

        @JsonPropertyDescription("When the rules were seen to match again.") @Nullable
        String endedAt,

        @JsonPropertyDescription("What ended the incident. This field can be set some seconds after endedAt.") @Nullable
        EndedBy endedBy) {
    /** The kinds of incident. Each is also a reason of RulesInSync. */
    public enum Cause {
        RulesLost,
        ProxyStalled,
        LeftoverRules
    }

    /** What can end an incident. Superseded: the next incident took over, and the rules still differ. */
    public enum EndedBy {
        KubeProxy,
        ProxyRestart,
        Repair,
        Experiment,
        Superseded,
        Unknown
    }

    public Incident ended(String time, @Nullable EndedBy by) {
        return new Incident(cause, startedAt, message, servicesHit, services, prediction, writer, experiment, time, by);
    }

    /** Describes the incident, its cause and the expected repair, for a condition or an Event. */
    public String describe() {
        StringJoiner text = new StringJoiner(" ").add(message);
        if (experiment != null) {
            text.add("This is the Flushpoint experiment " + experiment + ".");
        } else if (writer != null) {
            text.add(writer.describe());
        }
        if (prediction != null) {
            text.add(
                    switch (prediction.heals()) {
                        case WithinSyncPeriod -> "kube-proxy will repair this within its sync period.";
                        case AtNextChange -> "kube-proxy will repair this after the next Service change.";
                        case AtFullSync ->
                            "kube-proxy can take up to %s to repair this: restart it.".formatted(prediction.within());
                        case Never -> "kube-proxy will not repair this by itself: restart it.";
                        case Unknown -> "Restart kube-proxy to repair this.";
                    });
        }
        return text.toString();
    }
}
