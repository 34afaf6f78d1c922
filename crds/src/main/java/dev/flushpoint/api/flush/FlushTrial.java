package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the agent measured in one trial. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record FlushTrial(
        @JsonPropertyDescription("The longest outage of new connections through the Service.")
        long outageMillis,

        @JsonPropertyDescription("How much longer the outage may have been, because the agent itself was paused.")
        long uncertainMillis,

        @JsonPropertyDescription("For how long the control path, which needs no Service rules, failed.")
        long controlDownMillis,

        @JsonPropertyDescription("Whether every path through the Service worked at the end.")
        boolean trafficReturned,

        @JsonPropertyDescription("From the injection until the kernel was seen to hold the rules again.")
        long rulesBackMillis,

        @JsonPropertyDescription("How long the agent's repair took, if it made one.") @Nullable
        Long repairMillis,

        @JsonPropertyDescription("Who restored the rules.") RecoveredBy recoveredBy,

        @JsonPropertyDescription("What triggered the restore of the rules.")
        RecoveryTrigger recoveryTrigger,

        @JsonPropertyDescription("The first Services that others changed during the fault.")
        List<String> serviceChanges,

        @JsonPropertyDescription("How many more Services changed than serviceChanges names. Absent if none.") @Nullable
        Integer moreServiceChanges,

        @JsonPropertyDescription("Each path's probes.") List<ProbeResult> probes) {}
