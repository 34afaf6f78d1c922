package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a flush removes on one node. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record FlushPlan(
        @JsonPropertyDescription("What is removed, a line for each table.")
        List<String> removes,

        @JsonPropertyDescription("How many Services lose their route on this node.")
        int servicesHit,

        @JsonPropertyDescription("How many Services have a route on this node.")
        int services,

        @JsonPropertyDescription(
                "An estimate of how long the agent's repair takes, from the time to read the rules. The outage goes on for this long after maxOutage.")
        long repairMillis,

        @JsonPropertyDescription("How often endpoints change in this cluster. Only a dry run measures it.") @Nullable
        EndpointChurn churn) {}
