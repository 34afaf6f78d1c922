package dev.flushpoint.results;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One trial's recording, and the moments that a chart marks in it. Their times count as a {@link ChartMark}'s do.
 *
 * @param number counted from 0
 */
public record RecordedTrial(NodeRun run, int number) {
    public static List<RecordedTrial> of(NodeRun run) {
        return IntStream.range(0, run.getStatus().recordings().size())
                .mapToObj(number -> new RecordedTrial(run, number))
                .toList();
    }

    public ProbeHistory recording() {
        return run.getStatus().recordings().get(number);
    }

    public List<ProbeResult> probes() {
        return run.getStatus().report().map(report -> report.probesOf(number)).orElse(List.of());
    }

    /** The injection, or the end of the baseline on a node that only observes. From the recording's start. */
    public long zeroMillis() {
        return step(TimelineEvent.Kind.Injected)
                .or(() -> step(TimelineEvent.Kind.Baseline))
                .orElse(0L);
    }

    public List<ChartMark> marks() {
        List<ChartMark> marks = new ArrayList<>();
        if (step(TimelineEvent.Kind.Injected).isPresent()) {
            marks.add(ChartMark.event(
                    "Injected", "", 0, "The fault was in place. The probes before it are the baseline."));
        } else if (step(TimelineEvent.Kind.Baseline).isPresent()) {
            marks.add(ChartMark.event(
                    "Baseline ended", "", 0, "The probes up to here showed that the Service worked beforehand."));
        } else {
            return marks;
        }
        List<ChartMark> own = run.getStatus()
                .report()
                .flatMap(_ -> Explanation.of(run))
                .map(kind -> kind.marks(this))
                .orElse(List.of());
        marks.addAll(own);
        Long recovered = recoveredMillis();
        if (recovered != null && own.stream().noneMatch(mark -> mark.style() == ChartMark.Style.Event)) {
            marks.add(ChartMark.event(
                    "Fault ended", "", recovered, "The agent had done what it could to undo the fault."));
        }
        return marks;
    }

    /** When the agent recorded the step Recovered, which a node that only observes does not have. */
    @Nullable
    Long recoveredMillis() {
        return step(TimelineEvent.Kind.Recovered).map(at -> at - zeroMillis()).orElse(null);
    }

    private Optional<Long> step(TimelineEvent.Kind kind) {
        return run.getStatus().timeline().stream()
                .filter(step -> step.kind() == kind)
                .skip(number)
                .findFirst()
                .map(step -> Instant.parse(recording().start())
                        .until(Instant.parse(step.time()))
                        .toMillis());
    }

    /** The middle of the first cell after the baseline in which a new connection through the Service failed. */
    @Nullable
    Long firstFailureMillis() {
        if (run.getStatus().baselineLoss().lost() > 0) {
            return null;
        }
        List<String> counted = probes().stream()
                .filter(ProbeResult::counts)
                .map(ProbeResult::path)
                .toList();
        long cell = recording().cellMillis();
        int from = (int) (zeroMillis() / cell);
        return recording().lanes().stream()
                .filter(lane -> counted.contains(lane.path()))
                .map(lane -> lane.cells().replace(ProbeHistory.MIXED, ProbeHistory.DOWN))
                .map(cells -> cells.indexOf(ProbeHistory.DOWN, from))
                .filter(index -> index >= 0)
                .min(Integer::compare)
                .map(index -> index * cell + cell / 2 - zeroMillis())
                .orElse(null);
    }

    /** When the conntrack table's recorded use first reached its highest value. */
    @Nullable
    Long conntrackPeakMillis() {
        List<Integer> percent = recording().conntrackPercent();
        return percent == null || percent.isEmpty()
                ? null
                : percent.indexOf(Collections.max(percent)) * recording().cellMillis() - zeroMillis();
    }
}
