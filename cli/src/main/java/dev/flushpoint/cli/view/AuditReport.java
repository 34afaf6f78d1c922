package dev.flushpoint.cli.view;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.cli.audit.Audit;
import dev.flushpoint.cli.audit.Risk;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.Terminal.Color;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An audit, for a terminal and for a page. */
public record AuditReport(Audit audit) {
    /** Each takes three lines. The rest get one between them. */
    private static final int RISKS_SHOWN = 8;

    public void print(Terminal terminal) {
        for (Risk risk : audit.risks().stream().limit(RISKS_SHOWN).toList()) {
            Color color = switch (risk.severity()) {
                case HIGH -> Color.RED;
                case MEDIUM -> Color.YELLOW;
                case LOW -> Color.FAINT;
            };
            terminal.print(
                    terminal.paint(color, "%-7s".formatted(risk.severity())) + " " + Text.printable(risk.message()));
            terminal.print("        Change: " + Text.printable(risk.change()));
            terminal.print("        Prove:  " + Text.printable(risk.proof()));
        }
        List<String> rest =
                audit.risks().stream().skip(RISKS_SHOWN).map(Risk::code).toList();
        if (!rest.isEmpty()) {
            terminal.print("Also    %s. -o json and --report have them.".formatted(String.join(", ", rest)));
        }
        audit.fine().forEach(text -> terminal.print(terminal.paint(Color.GREEN, "ok     ") + " " + text));
        audit.notSeen().forEach(text -> terminal.print(terminal.paint(Color.YELLOW, "unknown") + " " + text));
    }

    /** @param experiments the reports of those that were run for it */
    public Report page(List<Report> experiments) {
        Optional<Risk> first = audit.risks().stream().findFirst();
        Map<Risk.Severity, Long> counts = audit.risks().stream()
                .collect(Collectors.groupingBy(Risk::severity, TreeMap::new, Collectors.counting()));
        List<Fact> opening = List.of(
                new Fact(
                        "In short",
                        first.isEmpty()
                                ? "No risk was found."
                                : "Risks found: %s."
                                        .formatted(counts.entrySet().stream()
                                                .map(count -> count.getValue() + " "
                                                        + count.getKey().name().toLowerCase(Locale.ROOT))
                                                .collect(Collectors.joining(", ")))),
                new Fact("The largest", first.map(Risk::message).orElse("")),
                new Fact(Report.WHAT_TO_DO, first.map(Risk::change).orElse("")),
                new Fact(
                        "Tested",
                        experiments.isEmpty() ? "Nothing: the cluster was only read." : Report.tally(experiments)),
                new Fact("In order", String.join(" ", audit.fine())),
                new Fact("Not seen", String.join(" ", audit.notSeen())));
        Stream<Section> risks = audit.risks().stream()
                .map(risk -> new Section.Facts(
                        "%s: %s".formatted(risk.severity(), risk.code()),
                        List.of(
                                new Fact("Today", risk.message()),
                                new Fact("Change", risk.change()),
                                new Fact("Proof", "`" + risk.proof() + "`"))));
        boolean failed = audit.exit() == ExitCode.FAILED
                || experiments.stream().anyMatch(each -> each.verdict().equals(Verdict.Failed.name()));
        boolean complete = audit.exit() == ExitCode.GOOD
                && experiments.stream().allMatch(each -> each.verdict().equals(Verdict.Passed.name()));
        return new Report(
                "Audit of the cluster's Service network",
                failed ? "Failed" : complete ? "Passed" : "Incomplete",
                opening,
                Stream.concat(risks, Report.sectionsOf(experiments)).toList());
    }
}
