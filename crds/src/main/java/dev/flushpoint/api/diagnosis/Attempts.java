package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;

/** Counted connections. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
public record Attempts(
        @JsonPropertyDescription("The kind of address that they went to.")
        PodProbe.Destination to,

        @JsonPropertyDescription("How many were tried.") int sent,
        @JsonPropertyDescription("How many failed.") int failed,

        @JsonPropertyDescription(
                "By backend, with those that went to the backends' own addresses. A diagnosis lists the worst 50.")
        List<Share> backends,

        @JsonPropertyDescription("By the first of 4,096 source ports.")
        List<Share> sourcePorts,

        @JsonPropertyDescription("By the second at which their interval began.")
        List<Share> seconds) {
    public static final int PORTS_OF_A_SHARE = 4_096;
    /** The name of the share that failed before its backend could be read. */
    public static final String UNKNOWN_BACKEND = "backend not known";

    public Attempts {
        backends = requireNonNullElse(backends, List.of());
        sourcePorts = requireNonNullElse(sourcePorts, List.of());
        seconds = requireNonNullElse(seconds, List.of());
    }

    /** The connections that have one thing in common. */
    public record Share(
            @JsonPropertyDescription("What they have in common.")
            String name,

            @JsonPropertyDescription("How many were tried.") int sent,
            @JsonPropertyDescription("How many failed.") int failed,

            @JsonPropertyDescription("The median time of those that worked, in microseconds.")
            long medianMicros) {
        /** Of two medians, that of the larger share is kept. */
        public Share plus(Share other) {
            return new Share(
                    name,
                    sent + other.sent,
                    failed + other.failed,
                    sent - failed >= other.sent - other.failed ? medianMicros : other.medianMicros);
        }

        public Share named(String other) {
            return new Share(other, sent, failed, medianMicros);
        }
    }
}
