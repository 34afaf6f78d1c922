package dev.flushpoint.cli.view;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Figure;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.history.Comparison;
import dev.flushpoint.cli.history.RunGroup;
import dev.flushpoint.results.Table;
import dev.flushpoint.results.Wording;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** A comparison as a table for a terminal, and as a page. */
public record ComparisonReport(Comparison comparison) {
    public Table table() {
        return new Table(
                "Side by side",
                List.of("Runs", "Verdicts", "Figure", "Median (min to max)", "kube-proxy", "Sync period", "Last run"),
                comparison.groups().stream().map(ComparisonReport::row).toList());
    }

    private static List<String> row(RunGroup group) {
        List<Figure> figures = group.figures();
        String figure = figures.isEmpty() ? "-" : Wording.name(figures.getFirst());
        String spread = group.median()
                .map(median -> figures.getFirst().format(median) + range(figures))
                .orElse("-");
        String verdicts = Stream.of(Verdict.values())
                .filter(verdict -> group.count(verdict) > 0)
                .map(verdict -> group.count(verdict) + " " + verdict)
                .collect(joining(", "));
        return List.of(
                group.name(),
                verdicts,
                figure,
                spread,
                ofProxies(group, Wording::proxy),
                ofProxies(group, proxy -> proxy.syncPeriod() == null ? "-" : proxy.syncPeriod()),
                group.runs().getFirst().time());
    }

    private static String range(List<Figure> sorted) {
        Figure least = sorted.getFirst();
        return sorted.size() == 1
                ? ""
                : " (%s to %s)"
                        .formatted(
                                least.format(least.value()),
                                least.format(sorted.getLast().value()));
    }

    private static String ofProxies(RunGroup group, Function<ProxyInfo, String> field) {
        String values = proxies(group.runs()).stream().map(field).distinct().collect(joining(", "));
        return values.isEmpty() ? "-" : values;
    }

    private static List<ProxyInfo> proxies(List<HistoryEntry> runs) {
        return runs.stream().flatMap(run -> Stream.ofNullable(run.proxy())).toList();
    }

    public Report report(ClusterVersions versions) {
        List<RunGroup> groups = comparison.groups();
        List<HistoryEntry> runs = groups.stream()
                .flatMap(group -> group.runs().stream())
                .sorted(Comparator.comparing(HistoryEntry::time).reversed())
                .toList();
        List<Fact> opening = List.of(
                new Fact("Result", comparison.reason()),
                new Fact(Report.WHAT_TO_DO, whatToDo()),
                new Fact("Bear in mind", String.join(" ", comparison.caveats())),
                VersionsFact.of(versions, proxies(runs)));
        List<Fact> latest = groups.stream()
                .map(group -> new Fact(group.name(), group.runs().getFirst().summary()))
                .toList();
        return new Report(
                comparison.title(),
                comparison.outcome().name(),
                opening,
                List.of(
                        new Section.Plot("Each run's figure", new RunPlot(groups)),
                        new Section.Rows(table()),
                        new Section.Facts("The latest result of each", latest),
                        new Section.Rows(HistoryView.table(runs))));
    }

    private String whatToDo() {
        return switch (comparison.outcome()) {
            case Worse ->
                "Find the cause in the last run's own page, with `kubectl flushpoint report %s -o report.html`."
                        .formatted(
                                comparison.groups().getLast().runs().getFirst().name());
            case NoWorse, Better -> "Nothing, for this change.";
            case Unknown -> "Do not count this as no change. Compare again when both sides have a measured run.";
        };
    }
}
