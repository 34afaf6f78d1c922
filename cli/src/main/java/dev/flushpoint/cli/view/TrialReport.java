package dev.flushpoint.cli.view;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One trial on one node, as a report tells it.
 *
 * @param marks in milliseconds from the recording's start
 */
record TrialReport(String title, ProbeHistory recording, List<Mark> marks, List<ProbeResult> probes) {
    /** A moment to point at. The first is the end of the baseline. */
    record Mark(long atMillis, String label) {}

    static List<TrialReport> of(NodeRun run) {
        int trials = run.getStatus().recordings().size();
        return IntStream.range(0, trials)
                .mapToObj(trial -> of(run, trial, run.getSpec().node() + (trials > 1 ? ", trial " + (trial + 1) : "")))
                .toList();
    }

    private static TrialReport of(NodeRun run, int trial, String title) {
        NodeRunStatus status = run.getStatus();
        ProbeHistory recording = status.recordings().get(trial);
        Function<TimelineEvent.Kind, Optional<Long>> at = kind -> status.timeline().stream()
                .filter(step -> step.kind() == kind)
                .skip(trial)
                .findFirst()
                .map(step -> Duration.between(Instant.parse(recording.start()), Instant.parse(step.time()))
                        .toMillis());
        List<Map.Entry<String, Long>> kindMarks = status.report()
                .map(report -> report.chartMarks(trial, status.proxy()))
                .orElse(List.of());
        List<Mark> marks = new ArrayList<>();
        at.apply(TimelineEvent.Kind.Injected)
                .ifPresentOrElse(
                        injected -> {
                            marks.add(new Mark(injected, "Injected"));
                            kindMarks.forEach(mark -> marks.add(new Mark(injected + mark.getValue(), mark.getKey())));
                            at.apply(TimelineEvent.Kind.Recovered)
                                    .filter(_ -> kindMarks.isEmpty())
                                    .ifPresent(ended -> marks.add(new Mark(ended, "Fault ended")));
                        },
                        () -> at.apply(TimelineEvent.Kind.Baseline)
                                .ifPresent(ended -> marks.add(new Mark(ended, "Baseline ended"))));
        return new TrialReport(
                title,
                recording,
                marks,
                status.report().map(report -> report.probesOf(trial)).orElse(List.of()));
    }

    long lengthMillis() {
        return Math.max(
                1,
                Math.max(
                        recording.lanes().stream()
                                .mapToLong(lane -> lane.cells().length() * recording.cellMillis())
                                .max()
                                .orElse(0),
                        marks.stream().mapToLong(Mark::atMillis).max().orElse(0)));
    }

    /** The first cell after a path's last failure, if it worked by then. */
    Optional<Long> trafficBack(ProbeHistory.PathHistory lane) {
        int last = Math.max(
                lane.cells().lastIndexOf(ProbeHistory.DOWN), lane.cells().lastIndexOf(ProbeHistory.MIXED));
        return last < 0 || lane.cells().indexOf(ProbeHistory.UP, last) < 0
                ? Optional.empty()
                : Optional.of((last + 1) * recording.cellMillis());
    }

    List<List<String>> table() {
        return Stream.concat(
                        Stream.of(List.of("Path", "Sent", "Timeouts", "Refused", "Resets", "Wrong answers", "Outage")),
                        probes.stream()
                                .map(probe -> Stream.of(
                                                probe.path(),
                                                probe.sent(),
                                                probe.timeouts(),
                                                probe.refused(),
                                                probe.resets(),
                                                probe.wrongResponder() + probe.httpErrors(),
                                                probe.failures() == 0 ? "none" : Durations.about(probe.outageMillis()))
                                        .map(String::valueOf)
                                        .toList()))
                .toList();
    }
}
