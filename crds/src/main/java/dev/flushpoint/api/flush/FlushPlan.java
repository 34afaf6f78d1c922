package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;

/** What a flush removes on one node. */
public record FlushPlan(
        @JsonPropertyDescription("What is removed, a line for each table.")
        List<String> removes,

        @JsonPropertyDescription("How many Services lose their route on this node.")
        int servicesHit,

        @JsonPropertyDescription("How many Services have a route on this node.")
        int services) {}
