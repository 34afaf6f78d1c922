package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;

/** What to change, and how to see that it worked. */
public record Recommendation(
        @JsonPropertyDescription("What to change. A command stands between backticks.")
        String change,

        @JsonPropertyDescription("The command that passes once the change is made.")
        String proof) {}
