package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;

/** One event in the removal of a rollout's first pod, with its time. */
public record Moment(
        @JsonPropertyDescription("The time since the first event.")
        long atMillis,

        @JsonPropertyDescription("What happened.") String event) {}
