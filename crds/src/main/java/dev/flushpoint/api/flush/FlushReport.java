package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.TaskReport;
import java.util.List;

/** The flush's part of a NodeRun's status. */
public record FlushReport(
        @JsonPropertyDescription("When this kube-proxy would repair this flush by itself.")
        Prediction prediction,

        @JsonPropertyDescription("What the flush removes.") FlushPlan plan,

        @JsonPropertyDescription("The objective on this node.")
        long objectiveMillis,

        @JsonPropertyDescription("When the agent repairs the node.")
        long maxOutageMillis,

        @JsonPropertyDescription("The finished trials, in order.")
        List<FlushTrial> trials)
        implements TaskReport {
    @Override
    public List<ProbeResult> probesOf(int trial) {
        return trial < trials.size() ? trials.get(trial).probes() : List.of();
    }
}
