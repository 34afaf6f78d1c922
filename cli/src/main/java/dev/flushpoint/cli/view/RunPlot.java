package dev.flushpoint.cli.view;

import static dev.flushpoint.cli.view.Svg.LEFT;
import static dev.flushpoint.cli.view.Svg.WIDTH;

import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.cli.history.RunGroup;
import dev.flushpoint.results.Wording;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** Draws each run's figure as a dot, in a row for each group, with the line that the last group is judged against. */
public record RunPlot(List<RunGroup> groups) {
    private static final int RIGHT = 40;
    private static final int TOP = 22;
    private static final int ROW = 30;
    private static final int COLUMNS = 60;

    /** Any run's figure, for its name and unit. Empty if there is nothing to draw. */
    Optional<Figure> unit() {
        return groups.stream().flatMap(group -> group.figures().stream()).findFirst();
    }

    private Optional<Long> ceiling() {
        return groups.size() < 2
                ? Optional.empty()
                : groups.get(groups.size() - 2).ceiling();
    }

    private long largest() {
        LongStream values =
                groups.stream().flatMap(group -> group.figures().stream()).mapToLong(Figure::value);
        return values.reduce(Math.max(1, ceiling().orElse(0L)), Math::max);
    }

    List<Fact> key() {
        return ceiling().isEmpty()
                ? List.of()
                : List.of(
                        new Fact(
                                "Worse beyond",
                                "The earlier runs' highest figure, plus a margin. The later runs are worse if their median is past it."));
    }

    String svg() {
        Figure unit = unit().orElseThrow();
        int bottom = TOP + ROW * groups.size();
        Svg svg = new Svg();
        ceiling().ifPresent(limit -> {
            boolean onTheRight = limit * 2 > largest();
            svg.line("Objective", x(limit), 2, x(limit), bottom);
            svg.text(x(limit) + (onTheRight ? -5 : 5), 12, onTheRight ? "end" : "start", limitLabel(limit));
        });
        for (int row = 0; row < groups.size(); row++) {
            int y = TOP + ROW * row + ROW / 2;
            svg.text(LEFT - 12, y + 4, "end", groups.get(row).name());
            svg.line("grid", LEFT, y, WIDTH - RIGHT, y);
            groups.get(row).runs().forEach(run -> dot(svg, run, y));
        }
        svg.text(LEFT - 12, bottom + 14, "end", Wording.name(unit));
        for (long at = 0; at <= largest(); at += step()) {
            svg.text(x(at), bottom + 14, "middle", at == 0 ? "0" : unit.format(at));
        }
        return svg.finish(bottom + 24, "Each run's figure");
    }

    private String limitLabel(long limit) {
        return "Worse beyond (" + unit().orElseThrow().format(limit) + ")";
    }

    private void dot(Svg svg, HistoryEntry run, int y) {
        Figure figure = run.figure();
        if (figure != null) {
            String title = HtmlReport.escape(run.name() + ": " + figure.format(figure.value()));
            String form = "<circle class=\"%s\" cx=\"%.1f\" cy=\"%d\" r=\"6\"><title>%s</title></circle>";
            svg.add(form, run.verdict() == Verdict.Passed ? "up" : "down", x(figure.value()), y, title);
        }
    }

    /** The smallest of 1, 2, 5, 10, 20 and so on that gives at most eight steps. */
    private long step() {
        return LongStream.iterate(1, power -> power * 10)
                .flatMap(power -> LongStream.of(power, 2 * power, 5 * power))
                .filter(step -> largest() / step <= 8)
                .findFirst()
                .orElseThrow();
    }

    private double x(long value) {
        return LEFT + (double) value / largest() * (WIDTH - LEFT - RIGHT);
    }

    List<String> lines() {
        Figure unit = unit().orElseThrow();
        List<String> lines = new ArrayList<>();
        ceiling().ifPresent(limit -> lines.add(" ".repeat(column(limit)) + "v " + limitLabel(limit)));
        for (RunGroup group : groups) {
            char[] cells = new char[COLUMNS + 1];
            Arrays.fill(cells, '-');
            for (HistoryEntry run : group.runs()) {
                Figure figure = run.figure();
                if (figure != null && cells[column(figure.value())] != 'x') {
                    cells[column(figure.value())] = run.verdict() == Verdict.Passed ? 'o' : 'x';
                }
            }
            lines.add(new String(cells) + "  " + group.name());
        }
        lines.add("%s, from 0 to %s: o a Passed run, x a Failed run"
                .formatted(Wording.name(unit), unit.format(largest())));
        return lines;
    }

    private int column(long value) {
        return (int) (value * COLUMNS / largest());
    }
}
