package dev.flushpoint.api.churn;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ChartMark;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskReport;
import dev.flushpoint.api.TrialContext;
import java.util.ArrayList;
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

    /** These times count from each change, and not from one moment of the run, so they have their own axis. */
    @Override
    public List<ChartMark> chartMarks(TrialContext trial) {
        List<ChartMark> marks = new ArrayList<>();
        if (trial.task() instanceof ChurnSettings settings) {
            long objective = settings.objective().toMillis();
            marks.add(
                    ChartMark.objective(
                            "each change within " + Durations.about(objective),
                            0,
                            objective,
                            "The longest that a change may take from its EndpointSlice to the kernel. No new connection may fail either."));
        }
        if (syncs != null && syncs.minSyncPeriodMillis() != null) {
            marks.add(ChartMark.setting(
                    "minSyncPeriod", syncs.minSyncPeriodMillis(), "The least time between two of kube-proxy's syncs."));
        }
        if (propagation != null) {
            marks.add(timed("Fastest", propagation.minMillis(), "The shortest time that a change took."));
            marks.add(timed("Median", propagation.p50Millis(), "Half of the changes took at most this long."));
            marks.add(timed("90th percentile", propagation.p90Millis(), "Nine in ten took at most this long."));
            marks.add(timed("Slowest", propagation.maxMillis(), "The longest time of a change that arrived."));
        }
        if (waitingMillis != null) {
            marks.add(timed(
                    "Still waiting", waitingMillis, "The age of the oldest change that had not arrived at the end."));
        }
        return marks.stream().map(ChartMark::onOwnAxis).toList();
    }

    private static ChartMark timed(String name, long millis, String meaning) {
        return ChartMark.event(name, Durations.about(millis), millis, meaning);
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
