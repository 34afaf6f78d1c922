package dev.flushpoint.cli.view;

import dev.flushpoint.api.run.ProbeHistory;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/** A trial's timeline, as SVG. */
final class TimelineSvg {
    /** A run of equal cells. */
    static final Pattern RUN = Pattern.compile("(.)\\1*");

    private static final int WIDTH = 960;
    private static final int LEFT = 250;
    private static final int RIGHT = 20;
    private static final int ROW = 22;
    private static final int FILL_HEIGHT = 90;

    private final TrialReport trial;
    private final StringBuilder svg = new StringBuilder();
    private final long baselineEnd;
    private final int top;
    private int bottom;

    private TimelineSvg(TrialReport trial) {
        this.trial = trial;
        baselineEnd = trial.marks().isEmpty() ? 0 : trial.marks().getFirst().atMillis();
        top = 16 * trial.marks().size() + 8;
        bottom = top;
    }

    static String of(TrialReport trial) {
        TimelineSvg picture = new TimelineSvg(trial);
        Optional.ofNullable(trial.recording().conntrackPercent()).ifPresent(picture::conntrackArea);
        trial.recording().lanes().forEach(picture::pathRow);
        picture.marks();
        picture.axis();
        return "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Each path over time\">%s</svg>"
                .formatted(WIDTH, picture.bottom + 24, picture.svg);
    }

    private double x(long millis) {
        return LEFT + (double) millis / trial.lengthMillis() * (WIDTH - LEFT - RIGHT);
    }

    @SuppressWarnings("AnnotateFormatMethod") // The plugin does not ship Error Prone's annotations.
    private void add(String form, Object... values) {
        svg.append(String.format(Locale.ROOT, form, values));
    }

    private void text(double x, int y, String anchor, String words) {
        add("<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>", x, y, anchor, HtmlReport.escape(words));
    }

    private void conntrackArea(List<Integer> percent) {
        int floor = bottom + FILL_HEIGHT;
        add("<path class=\"fill\" d=\"M%d %d", LEFT, floor);
        for (int cell = 0; cell < percent.size(); cell++) {
            long end = Math.min(
                    trial.lengthMillis(), (cell + 1) * trial.recording().cellMillis());
            add("V%.1fH%.1f", floor - percent.get(cell) * FILL_HEIGHT / 100.0, x(end));
        }
        add("V%dZ\"/>", floor);
        text(LEFT - 8, bottom + 10, "end", "100%");
        text(LEFT - 8, bottom + FILL_HEIGHT / 2 + 4, "end", "Conntrack table");
        text(LEFT - 8, floor, "end", "0%");
        bottom = floor + 10;
    }

    private void pathRow(ProbeHistory.PathHistory path) {
        long cell = trial.recording().cellMillis();
        text(LEFT - 8, bottom + 13, "end", path.path());
        for (Matcher run = RUN.matcher(path.cells()); run.find(); ) {
            String style = switch (run.group().charAt(0)) {
                case ProbeHistory.UP -> "up";
                case ProbeHistory.DOWN -> "down";
                case ProbeHistory.MIXED -> "mixed";
                default -> "idle";
            };
            double left = x(run.start() * cell);
            double width = x(run.end() * cell) - left;
            add(
                    "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>",
                    style, left, bottom, width, ROW - 5);
        }
        trial.trafficBack(path)
                .ifPresent(at -> add("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"/>", x(at), bottom + (ROW - 5) / 2.0));
        bottom += ROW;
    }

    /** Each label has a row of its own, so that close marks stay readable. */
    private void marks() {
        int y = 12;
        for (TrialReport.Mark mark : trial.marks()) {
            double x = x(mark.atMillis());
            boolean leftwards = x > WIDTH - 180;
            add("<line x1=\"%1$.1f\" x2=\"%1$.1f\" y1=\"%2$d\" y2=\"%3$d\"/>", x, y - 10, bottom);
            text(x + (leftwards ? -5 : 5), y, leftwards ? "end" : "start", mark.label());
            y += 16;
        }
        if (x(baselineEnd) - LEFT > 52) {
            text(LEFT, top - 6, "start", "Baseline");
        }
    }

    /** Time counts from the end of the baseline. */
    private void axis() {
        long step = LongStream.of(1, 2, 5, 10, 20, 60, 120, 600, 3_600)
                .map(seconds -> seconds * 1_000)
                .filter(each -> trial.lengthMillis() / each <= 10)
                .findFirst()
                .orElse(14_400_000);
        for (long at = baselineEnd % step; at <= trial.lengthMillis(); at += step) {
            text(x(at), bottom + 14, "middle", (at - baselineEnd) / 1_000 + "s");
        }
    }
}
