package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's part of a trace. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record TraceReport(
        @JsonPropertyDescription("The number of the traced flow among the marked ones.")
        int flow,

        @JsonPropertyDescription("The traced probe. It did not fail if every marked flow worked.")
        PodProbe probe,

        @JsonPropertyDescription("What was seen in each network namespace of this node.")
        List<Observation> observations,

        @JsonPropertyDescription("What the trace could not see on this node.")
        List<String> blindSpots,

        @JsonPropertyDescription("By their source, the connections that arrived from outside.")
        List<Arrivals> arrivals) {

    public TraceReport {
        observations = requireNonNullElse(observations, List.of());
        blindSpots = requireNonNullElse(blindSpots, List.of());
        arrivals = requireNonNullElse(arrivals, List.of());
    }

    public TraceReport(int flow, PodProbe probe, List<Observation> observations, List<String> blindSpots) {
        this(flow, probe, observations, blindSpots, List.of());
    }

    /** The connections that arrived at this node from one source. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Arrivals(
            @JsonPropertyDescription("The source address.") String source,

            @JsonPropertyDescription("How many were followed.")
            int count,

            @JsonPropertyDescription("How many of them were stopped, or got no answer.")
            int failed,

            @JsonPropertyDescription("The way of the first that failed.") @Nullable
            Trace failure) {}

    /** A passage, and what this node can tell about the failure. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Observation(
            @JsonPropertyDescription("Client, Node or Backend.")
            Role role,

            @JsonPropertyDescription("The packet's way.") Passage passage,

            @JsonPropertyDescription("What was seen to break the connection here.") @Nullable
            Cause cause,

            @JsonPropertyDescription(
                    "What explains the loss, if the packet vanished just before or after this passage.")
            @Nullable
            Cause suspect,

            @JsonPropertyDescription("An unusual change to the packet, which explains a loss further on.") @Nullable
            Cause change) {}

    /** Whose network namespace an observation is from. */
    public enum Role {
        Client,
        Node,
        Backend
    }
}
