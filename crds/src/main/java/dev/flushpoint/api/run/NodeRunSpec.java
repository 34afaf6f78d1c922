package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Measuring;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.flush.FlushOrder;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import org.jspecify.annotations.Nullable;

/** The order for one node. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record NodeRunSpec(
        @Required @Size(min = 1, max = 253) @JsonPropertyDescription("The node.")
        String node,

        @Required ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,

        @JsonPropertyDescription("The fault, for a RuleFlushExperiment.") @Nullable
        FlushOrder flush)
        implements Measuring {}
