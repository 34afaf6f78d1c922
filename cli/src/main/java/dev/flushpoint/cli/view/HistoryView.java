package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.api.schedule.ScheduleStatus;
import dev.flushpoint.results.Table;
import dev.flushpoint.results.Wording;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Earlier runs as a table, and a schedule's state in words. */
public final class HistoryView {
    private HistoryView() {}

    public static Table table(List<HistoryEntry> runs) {
        return new Table(
                "Runs",
                List.of("Time", "Name", "Kind", "Verdict", "Figure", "Worst node", "kube-proxy"),
                runs.stream().map(HistoryView::row).toList());
    }

    private static List<String> row(HistoryEntry run) {
        Figure figure = run.figure();
        return List.of(
                run.time(),
                run.name(),
                run.kind(),
                run.verdict() + (Boolean.TRUE.equals(run.regressed()) ? ", regressed" : ""),
                figure == null ? "-" : Wording.name(figure) + " " + figure.format(figure.value()),
                requireNonNullElse(run.node(), "-"),
                run.proxy() == null ? "-" : Wording.proxy(run.proxy()));
    }

    /** Why each run that measured nothing did not. Runs with the same cause share a line. */
    public static List<String> causes(List<HistoryEntry> runs) {
        Map<String, String> causes = new LinkedHashMap<>();
        runs.stream()
                .filter(run -> !run.measured() && run.verdict() != Verdict.Planned)
                .forEach(run -> causes.put(run.name(), run.verdict() + ". " + run.summary()));
        return Text.grouped(causes);
    }

    /** Includes what the table cannot show: slots that did not run, and a schedule that has stopped. */
    public static List<String> state(ScheduleStatus status) {
        List<String> lines = new ArrayList<>();
        if (status.observedGeneration() < 0) {
            lines.add("The operator has not seen this schedule. Try 'kubectl flushpoint doctor'.");
        }
        Stream.of(ConditionType.Ready, ConditionType.Regressed)
                .flatMap(type -> status.condition(type).stream())
                .forEach(each -> lines.add("%s: %s. %s".formatted(each.type(), each.status(), each.message())));
        if (status.active() != null) {
            lines.add("Running now: " + status.active().name());
        }
        ScheduleStatus.MissedRuns missed = status.missed();
        if (missed != null) {
            lines.add("Missed runs: %d, the last at %s. %s".formatted(missed.count(), missed.time(), missed.message()));
        }
        return lines;
    }
}
