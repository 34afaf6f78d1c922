package dev.flushpoint.cli.view;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.Severity;
import java.util.List;

/** A diagnosis, for people. */
public record DiagnosisView(Terminal terminal) {
    public void print(DiagnosisStatus status) {
        List<String> silent = status.notChecked().stream()
                .filter(each -> each.check().equals("Node"))
                .map(each -> String.valueOf(each.node()))
                .toList();
        for (Hop hop : Hop.values()) {
            List<DiagnosisStatus.Found> found =
                    status.findings().stream().filter(each -> each.hop() == hop).toList();
            List<String> skipped = status.notChecked().stream()
                    .filter(each -> each.check().equals(hop.name()))
                    .map(DiagnosisView::why)
                    .toList();
            boolean broken = found.stream().anyMatch(each -> each.severity() == Severity.Error);
            terminal.print("%-14s %s"
                    .formatted(
                            hop,
                            broken
                                    ? terminal.paint(Terminal.Color.RED, "BROKEN")
                                    : !skipped.isEmpty()
                                            ? terminal.paint(
                                                    Terminal.Color.FAINT, "not checked: " + String.join("; ", skipped))
                                            : hop.perNode() && !silent.isEmpty()
                                                    ? terminal.paint(
                                                            Terminal.Color.YELLOW,
                                                            "not checked on " + String.join(", ", silent))
                                                    : found.stream()
                                                                    .anyMatch(
                                                                            each -> each.severity() == Severity.Warning)
                                                            ? terminal.paint(Terminal.Color.YELLOW, "warning")
                                                            : terminal.paint(Terminal.Color.GREEN, "ok")));
            found.forEach(this::print);
        }
        status.notChecked().stream()
                .filter(each -> each.node() != null && each.check().equals("Node"))
                .forEach(each -> terminal.print("%-14s %s"
                        .formatted("Node", terminal.paint(Terminal.Color.YELLOW, "not checked: " + why(each)))));
        for (PacketPath path : status.paths()) {
            terminal.print("\n"
                    + terminal.paint(
                            Terminal.Color.BOLD, "The path to %s on %s".formatted(path.frontend(), path.node()))
                    + " (affinity: %s; masqueraded: %s)".formatted(path.affinity() ? "on" : "off", path.masquerade()));
            terminal.print("  " + Text.printable(String.join(" > ", path.steps())));
            path.backends()
                    .forEach(backend -> terminal.print(
                            "  %6s  %s".formatted(Text.printable(backend.share()), Text.printable(backend.address()))));
        }
        List<DiagnosisStatus.Found> risks =
                status.findings().stream().filter(each -> each.hop() == null).toList();
        if (!risks.isEmpty()) {
            terminal.print("\n" + terminal.paint(Terminal.Color.BOLD, "Risks"));
        }
        risks.forEach(this::print);
        if (!status.silenced().isEmpty()) {
            terminal.print("\nSilenced by %s: %s"
                    .formatted(Names.SILENCE, Text.printable(String.join(", ", status.silenced()))));
        }
        terminal.print("");
    }

    private static String why(DiagnosisStatus.Skipped skipped) {
        return (skipped.node() == null ? "" : "on " + skipped.node() + ", ") + skipped.reason();
    }

    private void print(DiagnosisStatus.Found found) {
        Terminal.Color ink = switch (found.severity()) {
            case Error -> Terminal.Color.RED;
            case Warning -> Terminal.Color.YELLOW;
            case Info -> Terminal.Color.FAINT;
        };
        terminal.print("  %s %s\n    Seen: %s\n    Fix:  %s"
                .formatted(
                        terminal.paint(ink, found.severity() + " " + found.code() + ":"),
                        Text.printable(found.message()),
                        Text.printable(found.evidence()),
                        Text.printable(found.remedy())));
    }
}
