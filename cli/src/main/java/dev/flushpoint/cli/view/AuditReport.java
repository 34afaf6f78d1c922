package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Measurement;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.cli.audit.Audit;
import dev.flushpoint.cli.audit.ClusterState;
import dev.flushpoint.cli.audit.GameDay;
import dev.flushpoint.cli.audit.Risk;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.Terminal.Color;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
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

    /** One experiment of a game day. */
    public record Tested(GameDay.Step step, Experiment<?, ?> experiment, Report report) {
        /** A step with a longest outage is ended by the test itself, unless a repair comes within the objective. */
        private boolean cutShort() {
            return experiment.getStatus().verdict() == Verdict.Failed
                    && step.spec().has("maxOutage");
        }

        private List<String> row() {
            String measured = experiment
                    .measurement()
                    .map(Measurement::figure)
                    .filter(_ ->
                            requireNonNull(experiment.getStatus().verdict()).measured())
                    .map(figure -> step.figure().formatted(figure.format(figure.value()))
                            + (cutShort()
                                    ? ", which is about as long as the test allows. A real incident could last far longer"
                                    : ""))
                    .orElse("Nothing was measured");
            return List.of(report.verdict(), step.node(), "%s. %s.".formatted(step.accident(), measured));
        }
    }

    /** The result for any reader, and then the detail for an engineer.
     *
     * @param planned how many experiments were to run
     */
    public Report page(ClusterState cluster, List<Tested> tested, int planned) {
        List<Report> experiments = tested.stream().map(Tested::report).toList();
        Optional<Risk> first = audit.risks().stream().findFirst();
        boolean testFailed =
                experiments.stream().anyMatch(each -> each.verdict().equals(Verdict.Failed.name()));
        List<Fact> opening = List.of(
                new Fact("In short", inShort(experiments, testFailed)),
                new Fact("Largest risk", first.map(Risk::message).orElse("")),
                new Fact(Report.WHAT_TO_DO, first.map(Risk::change).orElse("")),
                new Fact(
                        "Covered",
                        "%s and %s, on %s (UTC). Only the way of connections to Services was examined."
                                .formatted(
                                        Text.count(cluster.nodes().size(), "node"),
                                        Text.count(cluster.findings().size(), "Service"),
                                        LocalDate.ofInstant(cluster.now(), ZoneOffset.UTC))),
                new Fact("Not seen", String.join(" ", audit.notSeen())));
        Stream<Section> overview = Stream.of(
                new Section.Rows(
                        "What was tested",
                        List.of("Result", "Node", "What happened"),
                        tested.stream().map(Tested::row).toList()),
                new Section.Rows(
                        "Risks",
                        List.of("Severity", "Risk"),
                        audit.risks().stream()
                                .map(risk -> List.of(risk.severity().name(), risk.message()))
                                .toList()),
                new Section.Rows(
                        "In order",
                        List.of("Seen"),
                        audit.fine().stream().map(List::of).toList()),
                new Section.Facts(
                        "For engineers",
                        List.of(new Fact(
                                "Below",
                                "Each risk's change and its proof, and then each experiment's measurements."))));
        Stream<Section> risks = audit.risks().stream()
                .map(risk -> new Section.Facts(
                        "%s: %s".formatted(risk.severity(), risk.code()),
                        List.of(
                                new Fact("Today", risk.message()),
                                new Fact("Change", risk.change()),
                                new Fact("Proof", "`" + risk.proof() + "`"))));
        boolean failed = audit.exit() == ExitCode.FAILED || testFailed;
        boolean complete = audit.exit() == ExitCode.GOOD
                && tested.size() == planned
                && experiments.stream().allMatch(each -> each.verdict().equals(Verdict.Passed.name()));
        return new Report(
                "Audit of the cluster's Service network",
                failed ? "Failed" : complete ? "Passed" : "Incomplete",
                opening,
                Stream.of(overview, risks, Report.sectionsOf(experiments))
                        .flatMap(each -> each)
                        .toList());
    }

    private String inShort(List<Report> experiments, boolean testFailed) {
        int high = (int) audit.risks().stream()
                .filter(risk -> risk.severity() == Risk.Severity.HIGH)
                .count();
        int others = audit.risks().size() - high;
        String none = testFailed
                ? "A test failed."
                : audit.notSeen().isEmpty()
                        ? "No serious risk was found."
                        : "No serious risk was found, but not everything could be seen.";
        String serious =
                high == 0 ? none : "Found %s, which could cause an outage.".formatted(Text.count(high, "serious risk"));
        String lesser = others == 0 ? "" : " Worth a look: %s.".formatted(Text.count(others, "lesser risk"));
        String tests = experiments.isEmpty()
                ? "No fault was tested."
                : "Real faults were tested, in " + Report.tally(experiments);
        return serious + lesser + " " + tests;
    }
}
