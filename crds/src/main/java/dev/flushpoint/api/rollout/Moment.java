package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;

/** One entry of a rollout's timeline. */
public record Moment(
        @JsonPropertyDescription("From the first entry.") long atMillis,
        @JsonPropertyDescription("What happened.") String event) {}
