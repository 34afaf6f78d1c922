package dev.flushpoint.api.churn;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one node saw of a churn. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ChurnReport(
        @JsonPropertyDescription("The Services that this node's kube-proxy served, with the scratch Services.")
        int services,

        @JsonPropertyDescription("The changes that the node's agent saw in the API.")
        int changes,

        @JsonPropertyDescription("The times of the changes that reached the kernel.") @Nullable
        Propagation propagation,

        @JsonPropertyDescription(
                "The age of the oldest change that had not reached the kernel at the end, if there was one.")
        @Nullable
        Long waitingMillis,

        @JsonPropertyDescription("kube-proxy's syncs. Absent if it ran none, or restarted.") @Nullable
        ProxySyncs syncs,

        @JsonPropertyDescription("Whether kube-proxy ended or restarted during the run.") @Nullable
        Boolean proxyRestarted,

        @JsonPropertyDescription("What the probes of the existing Service saw.")
        ProbeSummary seen)
        implements TaskReport {

    @Override
    public List<ProbeResult> probesOf(int trial) {
        return seen.probes();
    }

    /**
     * Whether waiting for one sync or for minSyncPeriod, and then for a second sync, accounts for the slowest change.
     * Syncs differ in length, so it may take a good deal longer than their mean suggests.
     */
    public boolean explainedBySyncs() {
        if (syncs == null || waitingMillis != null) {
            return false;
        }
        long first = Math.max(requireNonNullElse(syncs.minSyncPeriodMillis(), 0L), syncs.meanMillis());
        return slowestMillis() <= 2 * (first + syncs.meanMillis()) + 1_000;
    }

    /** The time of the slowest change. It is a lower bound if that change was still waiting. */
    public long slowestMillis() {
        return Math.max(propagation == null ? 0 : propagation.maxMillis(), requireNonNullElse(waitingMillis, 0L));
    }
}
