package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;

/** One event in the removal of a rollout's first pod, with its time. */
public record Moment(
        @JsonPropertyDescription("From the first entry.") long atMillis,
        @JsonPropertyDescription("What happened.") String event) {}
