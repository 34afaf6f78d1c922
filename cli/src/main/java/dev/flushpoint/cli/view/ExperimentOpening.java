package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Recommendation;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.result.NodeResults;
import dev.flushpoint.results.Explanation;
import dev.flushpoint.results.Install;
import dev.flushpoint.results.Recommendations;
import dev.flushpoint.results.Wording;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** What an experiment's report opens with: the cause, the blast radius and what to do. The worst node is described. */
record ExperimentOpening(ExperimentStatus<?> status, NodeResults nodes) {
    List<Fact> facts() {
        String summary = requireNonNullElse(status.summary(), "The operator has not seen this experiment yet.");
        Optional<String> cause = cause();

        return List.of(
                new Fact(Report.CAUSE, cause.orElse(summary)),
                new Fact(Report.BLAST_RADIUS, blastRadius()),
                new Fact("Collateral", collateral()),
                new Fact(Report.WHAT_TO_DO, whatToDo()),
                new Fact(
                        "To prove it",
                        recommendation()
                                .filter(_ -> status.restored())
                                .map(made -> "`" + made.proof() + "`")
                                .orElse("")),
                new Fact("Result", cause.isPresent() ? summary : ""),
                new Fact("Past a limit", String.join(" ", nodes.overruns())));
    }

    /** Empty if no faulted node was read. */
    private String collateral() {
        return Optional.ofNullable(status.collateral())
                .map(found -> found.condition()
                        .map(ConditionUpdate::message)
                        .orElse("No container was restarted, and no pod turned unready."))
                .orElse("");
    }

    private Optional<Explanation> explanation() {
        return nodes.all().stream().flatMap(node -> node.explanation().stream()).findFirst();
    }

    /** Empty if the summary says it best, as for a refusal, an abort or an error. */
    private Optional<String> cause() {
        Verdict verdict = status.verdict();
        boolean measured = verdict == Verdict.Passed || verdict == Verdict.Failed || verdict == Verdict.Inconclusive;
        return explanation().filter(_ -> measured).map(Explanation::cause);
    }

    private String blastRadius() {
        Optional<Condition.Status> injected =
                status.condition(ConditionType.Injected).map(Condition::status);
        if (explanation().isEmpty()) {
            if (injected.equals(Optional.of(Condition.Status.False))) {
                return "None. No fault was injected.";
            }
            return status.verdict() == null ? "Not measured yet." : "Not known, because no measurement was stored.";
        }
        StringJoiner text = new StringJoiner(" ").add(explanation().get().blastRadius());
        List<NodeRun> measured = nodes.runs().stream()
                .filter(run -> probes(run).stream().anyMatch(ProbeResult::counts))
                .toList();
        if (measured.isEmpty()) {
            return text.toString();
        }
        List<ProbeResult> probes =
                measured.stream().flatMap(run -> probes(run).stream()).toList();
        List<ProbeResult> counted = probes.stream().filter(ProbeResult::counts).toList();
        long failed = counted.stream().mapToLong(ProbeResult::failures).sum();
        long hit = measured.stream()
                .filter(run -> probes(run).stream().anyMatch(probe -> probe.counts() && probe.failures() > 0))
                .count();
        text.add("Over the whole run, %2$s of the probes' new connections to %1$s failed%3$s."
                .formatted(
                        measured.getFirst().getSpec().service().qualifiedName(),
                        Wording.share(
                                failed,
                                counted.stream().mapToLong(ProbeResult::sent).sum()),
                        measured.size() > 1 && hit > 0
                                ? ", on %d of the %d measured nodes".formatted(hit, measured.size())
                                : ""));
        fate("Connections that were already open", probes, probe -> probe.flow() == ProbeResult.Flow.HeldTCP)
                .ifPresent(text::add);
        fate(
                        "The ClusterIP on the witness",
                        probes,
                        probe -> probe.from() == ProbeResult.From.Witness && probe.to() == ProbeResult.To.ClusterIP)
                .ifPresent(text::add);
        return text.toString();
    }

    /** Says nothing of paths that were not probed. */
    private static Optional<String> fate(String subject, List<ProbeResult> probes, Predicate<ProbeResult> which) {
        return probes.stream()
                .filter(which.and(probe -> probe.sent() > 0))
                .map(ProbeResult::failures)
                .reduce(Long::sum)
                .map(failures -> subject + (failures == 0 ? " kept working." : " had failures too."));
    }

    /** Of all trials. Older agents wrote no coverage, so the recordings are counted too. */
    static List<ProbeResult> probes(NodeRun run) {
        int trials = Math.max(
                run.getStatus().coverage().size(), run.getStatus().recordings().size());
        return run.getStatus()
                .report()
                .map(report -> IntStream.range(0, trials)
                        .boxed()
                        .flatMap(trial -> report.probesOf(trial).stream())
                        .toList())
                .orElse(List.of());
    }

    private String whatToDo() {
        Verdict verdict = status.verdict();
        if (verdict == null) {
            return "Wait for the verdict, and write this report again.";
        }
        if (!status.restored()) {
            return Recommendations.forEveryKind(status);
        }
        boolean restarted =
                status.collateral() != null && !status.collateral().restarted().isEmpty();
        if (restarted && verdict == Verdict.Passed) {
            return "The objective was met, but see the restarts above. A liveness probe that needs no other Service, or that allows more failures, outlasts such a fault.";
        }
        return recommendation().map(Recommendation::change).orElseGet(() -> Recommendations.forEveryKind(status));
    }

    /** An earlier release stored none. */
    private Optional<Recommendation> recommendation() {
        return status.recommendations().stream()
                .findFirst()
                .or(() -> Recommendations.of(status, nodes.runs(), Install.UNKNOWN).stream()
                        .findFirst());
    }
}
