package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.stream.Stream;

/** What one node's probes saw of one trial. */
public record ProbeSummary(
        @JsonPropertyDescription("The longest outage of new connections through the faulted node.")
        long outageMillis,

        @JsonPropertyDescription("How much longer the outage may have been, because the agent itself was paused.")
        long uncertainMillis,

        @JsonPropertyDescription("For how long the control path failed.")
        long controlDownMillis,

        @JsonPropertyDescription("Whether every path through the faulted node worked at the end.")
        boolean trafficReturned,

        @JsonPropertyDescription("Each path's probes.") List<ProbeResult> probes) {

    /** The new connections through the Service that failed. */
    public long failures() {
        return probes.stream()
                .filter(ProbeResult::counts)
                .mapToLong(ProbeResult::failures)
                .sum();
    }

    public long attempts() {
        return probes.stream()
                .filter(ProbeResult::counts)
                .mapToLong(ProbeResult::sent)
                .sum();
    }

    /** Combines two nodes' summaries, keeping the worse value of each figure. */
    public ProbeSummary and(ProbeSummary other) {
        long outage = Math.max(outageMillis, other.outageMillis);
        return new ProbeSummary(
                outage,
                Math.max(outageMillis + uncertainMillis, other.outageMillis + other.uncertainMillis) - outage,
                Math.max(controlDownMillis, other.controlDownMillis),
                trafficReturned && other.trafficReturned,
                Stream.concat(probes.stream(), other.probes.stream()).toList());
    }
}
