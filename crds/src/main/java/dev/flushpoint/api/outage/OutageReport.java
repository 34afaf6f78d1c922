package dev.flushpoint.api.outage;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the agent measured. A figure that it could not observe is absent. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record OutageReport(
        @JsonPropertyDescription(
                "Whether a Service created during the outage was seen to have no rules, and never to work, until kube-proxy was back.")
        @Nullable
        Boolean newServiceUnreachable,

        @JsonPropertyDescription(
                "Whether a changed Service was seen to lead to its old endpoints until kube-proxy was back.")
        @Nullable
        Boolean endpointStale,

        @JsonPropertyDescription("From the injection until another kube-proxy process answered.") @Nullable
        Long restartMillis,

        @JsonPropertyDescription("From kube-proxy's return until the new and the changed Service both worked.")
        @Nullable
        Long catchUpMillis,

        @JsonPropertyDescription("How long the agent waited for kube-proxy to catch up.")
        long waitedMillis,

        @JsonPropertyDescription("For how long kube-proxy's health port gave no 200.") @Nullable
        Long healthSilentMillis,

        @JsonPropertyDescription("What the probes of the existing Service saw.")
        ProbeSummary existing)
        implements TaskReport {
    @Override
    public List<ProbeResult> probesOf(int trial) {
        return existing.probes();
    }
}
