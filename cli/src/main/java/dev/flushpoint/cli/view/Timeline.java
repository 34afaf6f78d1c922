package dev.flushpoint.cli.view;

import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.results.ChartMark;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * What a chart draws, in either format.
 *
 * @param zeroMillis the time in the recording that the axis and the marks count from
 */
public record Timeline(ProbeHistory recording, long zeroMillis, List<ChartMark> marks) {
    /** A setting beyond this many times the trial's length would leave the trial too small to read. */
    private static final int MOST_STRETCH = 10;

    /** Marks without probes. The axis starts at 0, or a little before a mark that is earlier. */
    static Timeline ofMarks(List<ChartMark> marks) {
        long first = marks.stream().mapToLong(ChartMark::atMillis).min().orElse(0);
        long last = marks.stream().mapToLong(ChartMark::untilMillis).max().orElse(0);
        return new Timeline(
                new ProbeHistory("", 1, List.of(), null), first < 0 ? (last - first) / 10 - first : 0, marks);
    }

    /** The chart's width in time. It grows to hold every event, and the other marks within reason. */
    long lengthMillis() {
        long happened = ends(marks.stream()
                        .filter(mark -> mark.style() == ChartMark.Style.Event)
                        .toList())
                .reduce(Math.max(1, recording.lengthMillis()), Math::max);
        return ends(marks).filter(end -> end <= happened * MOST_STRETCH).reduce(happened, Math::max);
    }

    private LongStream ends(List<ChartMark> some) {
        return some.stream().mapToLong(mark -> zeroMillis + mark.untilMillis());
    }

    /** Where a mark's time lies, from the chart's left edge. */
    long position(long markMillis) {
        return Math.clamp(zeroMillis + markMillis, 0, lengthMillis());
    }

    boolean endsOffChart(ChartMark mark) {
        return zeroMillis + mark.untilMillis() > lengthMillis();
    }

    String label(ChartMark mark) {
        return mark.label() + (endsOffChart(mark) ? ", past the chart's end" : "");
    }

    /** The time just after a path's last failure, or empty if the path never failed or never worked again. */
    Optional<Long> trafficBack(ProbeHistory.PathHistory path) {
        String cells = path.cells();
        int last = Math.max(cells.lastIndexOf(ProbeHistory.DOWN), cells.lastIndexOf(ProbeHistory.MIXED));
        boolean cameBack = last >= 0 && cells.indexOf(ProbeHistory.UP, last) >= 0;
        return cameBack ? Optional.of((last + 1) * recording.cellMillis()) : Optional.empty();
    }

    List<Fact> key() {
        List<Fact> key = new ArrayList<>();
        marks.forEach(mark -> key.add(new Fact(mark.name(), mark.meaning())));
        if (recording.conntrackPercent() != null) {
            key.add(new Fact("Conntrack table", "The table's entries, as a share of its limit."));
        }
        return key.stream().distinct().toList();
    }
}
