package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ChartMark;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.TaskReport;
import dev.flushpoint.api.TrialContext;
import java.util.ArrayList;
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

    @Override
    public List<ChartMark> chartMarks(TrialContext trial) {
        List<ChartMark> marks = new ArrayList<>();
        marks.add(
                ChartMark.objective(
                        "back within " + Durations.about(objectiveMillis),
                        0,
                        objectiveMillis,
                        "The longest outage that passes. By default it is the sync period, plus the time of a full sync, plus 1s."));
        Long period = trial.syncPeriodMillis();
        if (period != null) {
            marks.add(ChartMark.setting(
                    "Sync period",
                    period,
                    "kube-proxy's sync period, within which it is often assumed to repair its rules."));
        }
        if (trial.number() >= trials.size()) {
            return marks;
        }
        FlushTrial measured = trials.get(trial.number());
        if (measured.recoveryTrigger() == RecoveryTrigger.Deadline && measured.rulesBackMillis() >= maxOutageMillis) {
            marks.add(ChartMark.setting(
                            "Agent's deadline",
                            maxOutageMillis,
                            "The spec's maxOutage, when the agent starts to repair. The outage goes on during the repair.")
                    .lasting(measured.rulesBackMillis() - maxOutageMillis));
        }
        marks.add(ChartMark.event(
                "Rules back",
                measured.recoveredBy().name(),
                measured.rulesBackMillis(),
                "The kernel was seen to hold the rules again, and who wrote them."));
        return marks;
    }
}
