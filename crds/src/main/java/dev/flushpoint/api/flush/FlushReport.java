package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.TaskReport;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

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

    @Override
    public List<Map.Entry<String, Long>> chartMarks(int trial, @Nullable ProxyInfo proxy) {
        if (trial >= trials.size()) {
            return List.of();
        }
        FlushTrial measured = trials.get(trial);
        Map.Entry<String, Long> rulesBack =
                Map.entry("Rules back (" + measured.recoveredBy() + ")", measured.rulesBackMillis());
        String period = proxy == null ? null : proxy.syncPeriod();
        return period == null
                ? List.of(rulesBack)
                : List.of(
                        Map.entry(
                                "Sync period (" + period + ")",
                                Durations.parse(period).toMillis()),
                        rulesBack);
    }
}
