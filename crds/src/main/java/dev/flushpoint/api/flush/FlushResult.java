package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's result. The single figures are those of its worst trial. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record FlushResult(
        @JsonPropertyDescription("The node.") String name,

        @JsonPropertyDescription("The NodeRun that has every trial and the timeline.")
        String run,

        @JsonPropertyDescription("This node's own verdict.") @Nullable
        Verdict verdict,

        @JsonPropertyDescription("The kube-proxy that runs there.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("When that kube-proxy would repair this flush by itself.") @Nullable
        Prediction prediction,

        @JsonPropertyDescription("What the flush removes.") @Nullable
        FlushPlan plan,

        @JsonPropertyDescription("The objective on this node.") @Nullable
        Long objectiveMillis,

        @JsonPropertyDescription(
                "From the first failure to the first success after the last failure, for new connections on the worst path and trial. A lower bound when the agent repaired.")
        @Nullable
        Long outageMillis,

        @JsonPropertyDescription("From the injection until the kernel was seen to hold the rules again.") @Nullable
        Long rulesBackMillis,

        @JsonPropertyDescription("Who restored the rules.") @Nullable
        RecoveredBy recoveredBy,

        @JsonPropertyDescription("What triggered the restore of the rules.") @Nullable
        RecoveryTrigger recoveryTrigger,

        @JsonPropertyDescription("True when a trial went against the prediction.") @Nullable
        Boolean contradictsPrediction,

        @JsonPropertyDescription("The outage over all trials.") @Nullable
        Trials trials,

        @JsonPropertyDescription("Each path's probes.") @Nullable
        List<ProbeResult> probes) {

    /** The spread of the outage. */
    public record Trials(
            @JsonPropertyDescription("Finished trials.") int count,
            @JsonPropertyDescription("The shortest outage.") long minMillis,
            @JsonPropertyDescription("The median outage.") long medianMillis,
            @JsonPropertyDescription("The longest outage.") long maxMillis) {}
}
