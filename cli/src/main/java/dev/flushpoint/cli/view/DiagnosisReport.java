package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Found;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Skipped;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.view.Terminal.Color;
import dev.flushpoint.diagnosis.probe.Tally;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One diagnosis, for a terminal and for a page: the cause and its fix first, then the packet's way, and then each hop.
 *
 * @param terminal colours the listings. A page's has no colours.
 */
public record DiagnosisReport(ServiceDiagnosis diagnosis, Terminal terminal) {
    /** A page has them all. */
    private static final int REQUESTS_SHOWN = 24;

    private static final int BACKENDS_SHOWN = 8;

    /** @param allRisks whether to list the risks even when a hop is broken */
    public void print(boolean allRisks) {
        terminal.print(terminal.paint(Color.BOLD, headline()));
        errors().stream().flatMap(this::lines).forEach(terminal::print);
        traces().forEach(terminal::print);
        Optional.ofNullable(status().attempts())
                .filter(counted -> counted.failed() > 0 && counted.failed() < counted.sent())
                .ifPresent(counted -> AttemptsReport.of(counted, BACKENDS_SHOWN).forEach(terminal::print));
        terminal.print(new Section.Listing("", hops()));
        if (!status().requests().isEmpty() && status().requests().size() <= REQUESTS_SHOWN) {
            terminal.print("");
            terminal.table(requests().table());
        }
        if (status().requests().isEmpty()
                && status().traces().isEmpty()
                && (errors().isEmpty() || status().firstBrokenHop() == Hop.Rules)) {
            paths().forEach(terminal::print);
        }
        List<Found> risks = findings(null);
        if (allRisks || errors().isEmpty()) {
            terminal.print(new Section.Listing(
                    "Risks", risks.stream().flatMap(this::lines).toList()));
        } else if (!risks.isEmpty()) {
            terminal.print("\nRisks that have nothing to do with this failure: %d. --risks lists them."
                    .formatted(risks.size()));
        }
        if (!status().silenced().isEmpty()) {
            terminal.print("\nSilenced by %s: %s"
                    .formatted(Names.SILENCE, Text.printable(String.join(", ", status().silenced()))));
        }
    }

    public static Report of(ServiceDiagnosis diagnosis, ClusterVersions versions) {
        return new DiagnosisReport(diagnosis, new Terminal(false)).page(versions);
    }

    private Report page(ClusterVersions versions) {
        DiagnosisStatus status = status();
        Optional<Condition> complete =
                Condition.find(status.conditions(), ConditionType.Complete).filter(_ -> status.complete());
        List<Section> sections = new ArrayList<>();
        status.findings().stream()
                .sorted(Comparator.comparing(Found::severity))
                .forEach(found -> sections.add(facts(sections.size() + 1, found)));
        sections.addAll(traces());
        Optional.ofNullable(status.attempts())
                .ifPresent(counted -> sections.addAll(
                        AttemptsReport.of(counted, counted.backends().size())));
        sections.add(new Section.Listing("Hops", hops()));
        sections.add(requests());
        sections.add(probes());
        sections.add(notChecked());
        sections.addAll(paths());
        List<Fact> scope = List.of(
                new Fact("Ended at", complete.map(Condition::lastTransitionTime).orElse("")),
                new Fact("Nodes asked", status.nodes().isEmpty() ? "None" : String.join(", ", status.nodes())),
                new Fact("Silenced", String.join(", ", status.silenced())));
        sections.add(new Section.Facts("The diagnosis", scope));
        String verdict = complete.map(Condition::reason).orElse("Not finished");
        return new Report("Diagnosis of " + service(), verdict, opening(versions), sections);
    }

    private DiagnosisStatus status() {
        return diagnosis.getStatus();
    }

    private String service() {
        return Text.printable(requireNonNullElse(
                diagnosis.getSpec().target(),
                diagnosis.getMetadata().getNamespace() + "/"
                        + diagnosis.getSpec().service()));
    }

    private String headline() {
        return Text.printable(requireNonNullElse(status().headline(), requireNonNullElse(status().summary(), "")));
    }

    private List<Fact> opening(ClusterVersions versions) {
        Optional<Found> error = errors().stream().findFirst();
        boolean works = Condition.holds(status().conditions(), ConditionType.Ready);
        String noCause = works ? "Nothing is broken." : "Not known.";
        String noFix = works
                ? "Nothing for the checked path."
                : "Do not take this as a sign that the Service works. Run it again when the checks can be made.";
        return List.of(
                new Fact(
                        Report.CAUSE,
                        error.map(found -> found.message() + " Seen: " + found.evidence())
                                .orElse(noCause)),
                new Fact(Report.BLAST_RADIUS, blastRadius()),
                new Fact(Report.WHAT_TO_DO, error.map(Found::remedy).orElse(noFix)),
                new Fact("Result", headline()),
                VersionsFact.of(versions, List.of()));
    }

    private String blastRadius() {
        String failing = status().views().stream()
                .filter(view ->
                        view.probes().stream().anyMatch(probe -> probe.result().failed()))
                .map(DiagnosisReport::origin)
                .collect(joining(", "));
        String probed = status().requests().stream().anyMatch(Requests::failed)
                ? new Tally(status().requests()).text("request") + ", counting those of the agents."
                : status().views().isEmpty()
                        ? "No probe was sent."
                        : failing.isEmpty() ? "No probe failed." : "Probes failed from " + failing + ".";
        return probed + " Only %s was examined, so this says nothing of other Services.".formatted(service());
    }

    private List<Found> errors() {
        return status().findings().stream()
                .filter(found -> found.severity() == Severity.Error)
                .toList();
    }

    private List<Found> findings(@Nullable Hop hop) {
        return status().findings().stream().filter(each -> each.hop() == hop).toList();
    }

    private Stream<String> lines(Found found) {
        Color color = switch (found.severity()) {
            case Error -> Color.RED;
            case Warning -> Color.YELLOW;
            case Info -> Color.FAINT;
        };
        String title = terminal.paint(color, found.severity() + " " + found.code() + ":");
        return Stream.of(
                "  " + title + " " + Text.printable(found.message()),
                "    Seen: " + Text.printable(found.evidence()),
                "    Fix:  " + Text.printable(found.remedy()));
    }

    private static Section facts(int number, Found found) {
        return new Section.Facts(
                "%d. %s %s".formatted(number, found.severity(), found.code()),
                List.of(
                        new Fact("Hop", Objects.toString(found.hop(), "")),
                        new Fact("Meaning", found.message()),
                        new Fact("Seen", found.evidence()),
                        new Fact("Fix", found.remedy())));
    }

    private List<String> hops() {
        String row = "%-14s %s";
        List<String> lines = new ArrayList<>();
        for (Hop hop : Hop.values()) {
            state(hop).ifPresent(state -> lines.add(row.formatted(hop, state)));
            findings(hop).stream()
                    .filter(each -> each.severity() != Severity.Error)
                    .flatMap(this::lines)
                    .forEach(lines::add);
        }
        skipped("Node").stream()
                .filter(each -> each.node() != null)
                .forEach(each ->
                        lines.add(row.formatted("Node", terminal.paint(Color.YELLOW, "not checked: " + why(each)))));
        if (!status().views().isEmpty()) {
            String views =
                    status().views().stream().map(DiagnosisReport::origin).collect(joining(", "));
            lines.add(row.formatted("Probed from", Text.printable(views)));
        }
        return lines;
    }

    /** Empty if the hop is not on the request's way. It is ok only for what its check says that it looked at. */
    private Optional<String> state(Hop hop) {
        List<Severity> severities = findings(hop).stream().map(Found::severity).toList();
        if (severities.contains(Severity.Error)) {
            return Optional.of(terminal.paint(Color.RED, "BROKEN"));
        }
        List<String> parts = new ArrayList<>();
        Optional<String> extent = status().checked().stream()
                .filter(each -> each.hop() == hop)
                .map(each -> ": " + Text.printable(each.extent()))
                .findFirst();
        boolean lacksNodes = hop.perNode() && !skipped("Node").isEmpty();
        if (severities.contains(Severity.Warning)) {
            parts.add(terminal.paint(Color.YELLOW, "warning") + extent.orElse(""));
        } else {
            extent.ifPresent(text -> parts.add(
                    (lacksNodes ? terminal.paint(Color.YELLOW, "in part") : terminal.paint(Color.GREEN, "ok")) + text));
        }
        if (!skipped(hop.name()).isEmpty()) {
            parts.add(terminal.paint(
                    Color.FAINT,
                    "not checked: "
                            + Text.printable(skipped(hop.name()).stream()
                                    .map(DiagnosisReport::why)
                                    .collect(joining("; ")))));
        }
        if (lacksNodes && extent.isPresent()) {
            parts.add(terminal.paint(
                    Color.YELLOW,
                    "not checked on "
                            + skipped("Node").stream().map(Skipped::node).collect(joining(", "))));
        }
        return parts.isEmpty() ? Optional.empty() : Optional.of(String.join("; ", parts));
    }

    private Section.Rows requests() {
        List<List<String>> rows = status().requests().stream()
                .map(sent -> List.of(
                        requireNonNullElse(sent.from(), "this machine"),
                        Objects.toString(sent.to(), "-"),
                        sent.address()
                                + podAt(sent.address())
                                + (sent.backend() == null
                                        ? ""
                                        : " > " + status().pods().getOrDefault(sent.backend(), sent.backend())),
                        Tally.ending(sent),
                        String.valueOf(sent.count()),
                        sent.medianMillis() + " ms"))
                .toList();
        return new Section.Rows("Requests", List.of("From", "To", "Address", "Result", "Count", "Median"), rows);
    }

    private List<Skipped> skipped(String check) {
        return status().notChecked().stream()
                .filter(each -> each.check().equals(check))
                .toList();
    }

    private static String why(Skipped skipped) {
        return (skipped.node() == null ? "" : "on " + skipped.node() + ", ") + skipped.reason();
    }

    private Section notChecked() {
        List<List<String>> rows = status().notChecked().stream()
                .map(skipped -> List.of(skipped.check(), requireNonNullElse(skipped.node(), "-"), skipped.reason()))
                .toList();
        return new Section.Rows("Not checked", List.of("Check", "Node", "Why"), rows);
    }

    private Section probes() {
        List<List<String>> rows = new ArrayList<>();
        for (DiagnosisStatus.View view : status().views()) {
            for (PodProbe probe : view.probes()) {
                String address = probe.address() + "/" + probe.protocol() + podAt(probe.address());
                rows.add(List.of(
                        origin(view), probe.to().name(), address, probe.result().name()));
            }
        }
        return new Section.Rows("Probes", List.of("From", "To", "Address", "Result"), rows);
    }

    private String podAt(String address) {
        return Optional.ofNullable(status().pods().get(address))
                .map(" (%s)"::formatted)
                .orElse("");
    }

    private static String origin(DiagnosisStatus.View view) {
        return view.pod() == null ? "node " + view.node() : "pod %s on %s".formatted(view.pod(), view.node());
    }

    private List<Section.Listing> paths() {
        return status().paths().stream().map(DiagnosisReport::path).toList();
    }

    private static Section.Listing path(PacketPath path) {
        String masqueraded = switch (path.masquerade()) {
            case Everyone -> "every client";
            case ClientsOutsideThePodRange -> "clients outside the pod range";
            case Nobody -> "no client";
        };
        String title = "The path to %s on %s (affinity: %s; masqueraded: %s)"
                .formatted(path.frontend(), path.node(), path.affinity() ? "on" : "off", masqueraded);
        List<String> lines = new ArrayList<>(List.of("  " + String.join(" > ", path.steps())));
        path.backends().forEach(backend -> lines.add("  %6s  %s".formatted(backend.share(), backend.address())));
        return new Section.Listing(title, lines.stream().map(Text::printable).toList());
    }

    private List<Section.Listing> traces() {
        return status().traces().stream().map(this::trace).toList();
    }

    /** A traced packet's way, with a line for each pod and node. */
    private Section.Listing trace(Trace trace) {
        List<Passage> passages = trace.passages();
        int width = passages.stream().mapToInt(each -> place(each).length()).reduce(1, Math::max);
        Set<Passage.Direction> begun = EnumSet.noneOf(Passage.Direction.class);
        List<String> lines = new ArrayList<>();
        for (Passage passage : passages) {
            String direction = passage.direction() == Passage.Direction.Request ? "request" : "reply  ";
            // The trace ends with the passage that went wrong, even if the packet went on from there.
            boolean last = passage.equals(passages.getLast());
            boolean sender = begun.add(passage.direction());
            String steps = Text.printable(String.join(" > ", passage.steps()));
            String end = switch (passage.end()) {
                case Left -> last ? terminal.paint(Color.RED, "FAILED") : "";
                case Delivered -> last ? "delivered > " + terminal.paint(Color.RED, "FAILED") : "delivered";
                case Stopped -> terminal.paint(Color.RED, "STOPPED");
                case NotSeen -> last ? terminal.paint(Color.RED, sender ? "NEVER SENT" : "NEVER ARRIVED") : "not seen";
            };
            String way = Stream.of(steps, end).filter(part -> !part.isEmpty()).collect(joining(" > "));
            lines.add(("  %s %-" + width + "s  %s").formatted(direction, place(passage), way));
        }
        PodProbe probe = trace.probe();
        return new Section.Listing(
                "The way to %s %s/%s".formatted(probe.to(), probe.address(), probe.protocol()), lines);
    }

    private static String place(Passage passage) {
        return Text.printable(passage.pod() == null ? "node " + passage.node() : "pod " + passage.pod());
    }
}
