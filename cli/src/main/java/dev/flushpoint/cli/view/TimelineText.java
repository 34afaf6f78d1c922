package dev.flushpoint.cli.view;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.results.ChartMark;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;

/** A timeline as lines of text. */
final class TimelineText {
    private static final int COLUMNS = 80;
    private static final int LABEL = 40;
    private static final String ROW = "%-" + (LABEL - 1) + "s %s";

    private TimelineText() {}

    static List<String> of(Timeline timeline) {
        ProbeHistory recording = timeline.recording();
        int merged = (int) Math.ceilDiv(timeline.lengthMillis(), recording.cellMillis() * COLUMNS);
        long column = recording.cellMillis() * merged;
        List<String> lines = new ArrayList<>();
        for (ChartMark mark : timeline.marks()) {
            int from = (int) (timeline.position(mark.atMillis()) / column);
            int until = (int) (timeline.position(mark.untilMillis()) / column);
            String sign = until > from ? "[" + "-".repeat(until - from - 1) + "]" : "v";
            lines.add(" ".repeat(LABEL + from) + sign + " " + timeline.label(mark));
        }
        List<Integer> percent = recording.conntrackPercent();
        if (percent != null) {
            String tenths = percent.stream()
                    .gather(Gatherers.windowFixed(merged))
                    .map(Collections::max)
                    .map(most -> most >= 100 ? "F" : Integer.toString(most / 10))
                    .collect(Collectors.joining());
            lines.add(ROW.formatted("Conntrack table, in tenths (F: full)", tenths));
        }
        recording.lanes().forEach(path -> lines.add(ROW.formatted(path.path(), LiveView.shrink(path.cells(), merged))));
        String cells = recording.lanes().isEmpty() ? "" : LiveView.KEY + ", ";
        lines.add(ROW.formatted("", "%s a mark: %sv a moment, [-] a span".formatted(Durations.about(column), cells)));
        return lines;
    }
}
