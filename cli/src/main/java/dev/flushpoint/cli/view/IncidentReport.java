package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.cli.base.ClusterVersions;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The report of one incident on one node. */
public record IncidentReport(String node, DataplaneStatus status, Incident incident) {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    public Report report(Instant now, ClusterVersions versions) {
        String length = Durations.about(incident.length()
                .orElse(Instant.parse(incident.startedAt()).until(now))
                .toMillis());
        boolean open = incident.endedAt() == null;
        String summary = "%s from %s, %s. %s"
                .formatted(
                        headline(),
                        time(incident.startedAt()),
                        open ? "and this has lasted " + length + " so far" : "for " + length,
                        open ? "" : ending());
        List<Fact> opening = List.of(
                new Fact(Report.CAUSE, incident.message()),
                new Fact(Report.BLAST_RADIUS, hit()),
                new Fact(Report.WHAT_TO_DO, whatToDo()),
                new Fact("Result", summary.strip()),
                VersionsFact.of(versions, List.of()));
        String proxy = Optional.ofNullable(status.proxy())
                .map(found -> ", which now runs " + found.describe())
                .orElse("");
        List<Fact> happened = List.of(
                new Fact("Where", node + proxy),
                new Fact("First seen", time(incident.startedAt())),
                new Fact("Seen to be over", open ? "Not yet" : time(requireNonNull(incident.endedAt()))),
                new Fact(
                        "For how long",
                        length + (open ? ", until this report at " + TIME.format(now) : "") + ". " + precision()),
                new Fact("Who did it", who()),
                new Fact("What ended it", ending()),
                new Fact("The advice at the time", open ? "" : incident.advice().orElse("")));
        List<Section> sections = List.of(
                new Section.Facts("What happened", happened),
                new Section.Rows(
                        "Other incidents on this node",
                        List.of("First seen", "Lasted", "Cause", "Writer"),
                        status.incidents().stream()
                                .filter(other -> !other.equals(incident))
                                .map(IncidentReport::row)
                                .toList()),
                new Section.Listing(
                        unreachable() ? "The traced packet's way" : "The first differences from the API",
                        incident.details()));
        return new Report(headline(), open ? "Ongoing" : "Ended", opening, sections);
    }

    private String whatToDo() {
        if (incident.endedAt() == null) {
            return incident.advice()
                    .orElse("Save the evidence with `kubectl flushpoint bundle %s`, and follow docs/runbook.md."
                            .formatted(node));
        }
        if (incident.endedBy() == Incident.EndedBy.Superseded) {
            return "The node was still broken afterwards. Read the incident that followed.";
        }
        Writer writer = incident.writer();
        return incident.experiment() == null && writer != null && writer.whyUnknown() == null
                ? "It is over. To keep it from happening again, find out why this made its change: %s."
                        .formatted(writer.process())
                : "Nothing now. It is over.";
    }

    private boolean unreachable() {
        return incident.cause() == Incident.Cause.Unreachable;
    }

    private String headline() {
        return switch (incident.cause()) {
            case RulesLost -> "Service rules were missing or wrong on " + node;
            case ProxyStalled -> "kube-proxy was behind the API on " + node;
            case LeftoverRules -> "Old Service rules were left on " + node;
            case Unreachable -> "Pods on %s could not reach Services".formatted(node);
        };
    }

    private String precision() {
        return unreachable()
                ? "The start and the end can each be earlier by one interval between probes."
                : "This is how long the rules were seen to differ from the API.";
    }

    private String who() {
        if (incident.experiment() != null) {
            return "The Flushpoint experiment " + incident.experiment() + ".";
        }
        Writer writer = incident.writer();
        if (writer == null) {
            return "No process changed the rules during the incident.";
        }
        return writer.whyUnknown() == null ? writer.process() : "Not known: " + writer.whyUnknown() + ".";
    }

    private String hit() {
        int more = incident.servicesHit() - incident.services().size();
        String named = String.join(", ", incident.services()) + (more > 0 ? " and %d more".formatted(more) : "");
        if (!unreachable()) {
            return named.isEmpty()
                    ? "No single Service is known to have been hit."
                    : "On this node, the rules of " + named + ".";
        }
        return named.isEmpty()
                ? "Connections from a pod to a Service's backend on the same node."
                : "Connections from this node's pods to %s. Only these are probed, so other Services may have been hit too."
                        .formatted(named);
    }

    private String ending() {
        if (incident.endedAt() == null) {
            return "Nothing yet.";
        }
        Writer undoer = incident.undoneBy();
        return switch (requireNonNullElse(incident.endedBy(), Incident.EndedBy.Unknown)) {
            case KubeProxy -> "kube-proxy wrote the rules by itself.";
            case ProxyRestart -> "kube-proxy was restarted, and wrote all its rules.";
            case Repair -> "Flushpoint's agent put the rules back.";
            case PartlyRepaired -> "Flushpoint's agent put kube-proxy's rules back, and not the other owners'.";
            case Experiment -> "The experiment restored the node.";
            case Superseded -> "The next incident took over, and the node was still broken.";
            case Undone ->
                undoer == null
                        ? "The setting was changed back."
                        : "The rule was removed or changed by " + undoer.process() + ".";
            case Unknown -> "It passed, and the agent did not see what changed.";
        };
    }

    private static List<String> row(Incident other) {
        String writer = other.experiment() != null
                ? "the experiment " + other.experiment()
                : Optional.ofNullable(other.writer()).map(Writer::command).orElse("-");
        return List.of(
                time(other.startedAt()),
                other.length().map(length -> Durations.about(length.toMillis())).orElse("ongoing"),
                requireNonNullElse(other.code(), other.cause().name()),
                writer);
    }

    private static String time(String instant) {
        return TIME.format(Instant.parse(instant));
    }
}
