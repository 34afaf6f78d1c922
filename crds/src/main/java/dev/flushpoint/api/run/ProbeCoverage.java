package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** How well one trial was observed, from the end of its baseline. The operator allows Passed only on this evidence. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ProbeCoverage(
        @JsonPropertyDescription("The longest time for which some path through the Service was not probed.")
        long longestGapMillis,

        @JsonPropertyDescription("The share of the time for which the least probed path was probed.")
        int probedPercent,

        @JsonPropertyDescription("Whether every path through the Service was seen to work at the end.")
        boolean trafficReturned,

        @JsonPropertyDescription(
                "The mean number of threads that were running or waiting to, for each of the node's processors.")
        int runnablePerProcessor,

        @JsonPropertyDescription("What the network lost before the fault. Absent if it lost nothing.") @Nullable
        BaselineLoss baseline) {
    private static final long LONGEST_GAP_MILLIS = 1_000;
    private static final int LEAST_PROBED_PERCENT = 50;
    private static final int STARVED_FROM = 5;

    public BaselineLoss loss() {
        return requireNonNullElse(baseline, BaselineLoss.NONE);
    }

    /** Whether the probes ran throughout, apart from short pauses. */
    public boolean complete() {
        return longestGapMillis <= LONGEST_GAP_MILLIS && probedPercent >= LEAST_PROBED_PERCENT;
    }

    /** Whether the node was so short of processor time that anything on it may have been late. */
    public boolean starved() {
        return runnablePerProcessor >= STARVED_FROM;
    }

    /** Combines this node's coverage with its witness's. */
    public ProbeCoverage and(ProbeCoverage witness) {
        return new ProbeCoverage(
                Math.max(longestGapMillis, witness.longestGapMillis),
                Math.min(probedPercent, witness.probedPercent),
                trafficReturned && witness.trafficReturned,
                runnablePerProcessor,
                witness.baseline == null ? baseline : loss().orHigher(witness.baseline));
    }
}
