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
        int services,

        @JsonPropertyDescription(
                "An estimate of how long the agent's repair takes, from the time to read the rules. The outage goes on for this long after maxOutage.")
        long repairMillis) {}
