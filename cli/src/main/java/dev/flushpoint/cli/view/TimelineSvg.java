package dev.flushpoint.cli.view;

import static dev.flushpoint.cli.view.Svg.LEFT;
import static dev.flushpoint.cli.view.Svg.WIDTH;

import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.results.ChartMark;
import dev.flushpoint.results.Wording;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/** A timeline as SVG. */
final class TimelineSvg {
    /** A run of equal cells. */
    static final Pattern RUN = Pattern.compile("(.)\\1*");

    private static final int RIGHT = 20;
    private static final int ROW = 22;
    private static final int FILL_HEIGHT = 90;
    private static final int MARK_ROW = 19;

    /** A generous width of one character, to tell whether a label fits. */
    private static final double CHARACTER = 7.3;

    private final Timeline timeline;
    private final long length;
    private final Svg svg = new Svg();
    private int bottom;

    private TimelineSvg(Timeline timeline) {
        this.timeline = timeline;
        length = timeline.lengthMillis();
        bottom = MARK_ROW * timeline.marks().size() + 8;
    }

    static String of(Timeline timeline) {
        TimelineSvg picture = new TimelineSvg(timeline);
        Optional.ofNullable(timeline.recording().conntrackPercent()).ifPresent(picture::conntrackArea);
        timeline.recording().lanes().forEach(picture::pathRow);
        picture.marks();
        picture.axis();
        return picture.svg.finish(picture.bottom + 24, "Each path over time");
    }

    private double x(long millis) {
        return LEFT + (double) millis / length * (WIDTH - LEFT - RIGHT);
    }

    private void conntrackArea(List<Integer> percent) {
        int floor = bottom + FILL_HEIGHT;
        svg.add("<path class=\"fill\" d=\"M%d %d", LEFT, floor);
        for (int cell = 0; cell < percent.size(); cell++) {
            long end = Math.min(length, (cell + 1) * timeline.recording().cellMillis());
            svg.add("V%.1fH%.1f", floor - percent.get(cell) * FILL_HEIGHT / 100.0, x(end));
        }
        svg.add("V%dZ\"/>", floor);
        svg.text(LEFT - 8, bottom + 10, "end", "100%");
        svg.text(LEFT - 8, bottom + FILL_HEIGHT / 2 + 4, "end", "Conntrack table");
        svg.text(LEFT - 8, floor, "end", "0%");
        bottom = floor + 10;
    }

    private void pathRow(ProbeHistory.PathHistory path) {
        long cell = timeline.recording().cellMillis();
        svg.text(LEFT - 8, bottom + 13, "end", path.path());
        for (Matcher run = RUN.matcher(path.cells()); run.find(); ) {
            String style = switch (run.group().charAt(0)) {
                case ProbeHistory.UP -> "up";
                case ProbeHistory.DOWN -> "down";
                case ProbeHistory.MIXED -> "mixed";
                default -> "idle";
            };
            svg.bar(style, x(run.start() * cell), x(run.end() * cell), bottom, ROW - 5);
        }
        timeline.trafficBack(path)
                .ifPresent(
                        at -> svg.add("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"/>", x(at), bottom + (ROW - 5) / 2.0));
        bottom += ROW;
    }

    /** Each mark has a row of its own, so that close marks stay readable. Labels come last, to lie over the lines. */
    private void marks() {
        List<ChartMark> marks = timeline.marks();
        for (int row = 0; row < marks.size(); row++) {
            lineAndBar(marks.get(row), row * MARK_ROW);
        }
        for (int row = 0; row < marks.size(); row++) {
            ChartMark mark = marks.get(row);
            String label = timeline.label(mark);
            double x = x(timeline.position(mark.atMillis()));
            boolean fits = x + label.length() * CHARACTER < WIDTH;
            svg.add(
                    "<text class=\"%s\" x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>",
                    mark.style(),
                    fits ? x + 5 : x - 5,
                    row * MARK_ROW + 12,
                    fits ? "start" : "end",
                    HtmlReport.escape(label));
        }
    }

    /** An objective's line is at its end, which is the time to beat. Any other line is at the mark's start. */
    private void lineAndBar(ChartMark mark, int top) {
        double from = x(timeline.position(mark.atMillis()));
        double until = x(timeline.position(mark.untilMillis()));
        if (until > from) {
            svg.bar(mark.style().name(), from, until, top + 16, 3);
        }
        if (!timeline.endsOffChart(mark)) {
            boolean objective = mark.style() == ChartMark.Style.Objective;
            double x = objective ? until : from;
            svg.line(mark.style().name(), x, top + (objective ? 16 : 2), x, bottom);
        }
    }

    private void axis() {
        long step = LongStream.of(
                        10, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 60_000, 120_000, 600_000, 3_600_000)
                .filter(each -> length / each <= 10)
                .findFirst()
                .orElse(14_400_000);
        long zero = timeline.zeroMillis();
        for (long at = Math.floorMod(zero, step); at <= length; at += step) {
            svg.text(x(at), bottom + 14, "middle", at == zero ? "0" : Wording.time(at - zero));
        }
    }
}
