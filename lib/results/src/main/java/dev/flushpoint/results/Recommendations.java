package dev.flushpoint.results;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Recommendation;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What to change after an experiment, and the command that proves it. */
public final class Recommendations {
    private Recommendations() {}

    /** For the worst node that has the experiment's verdict. Empty if there is nothing to change. */
    public static List<Recommendation> of(ExperimentStatus<?> status, List<NodeRun> runs, Install install) {
        Verdict verdict = status.verdict();
        Optional<Explanation> worst = runs.stream()
                .flatMap(run -> Explanation.ofMeasured(run).stream())
                .filter(each -> each.evaluate().verdict() == verdict)
                .max(Comparator.comparingLong(each -> each.evaluate().severity()));
        Optional<Recommendation> own = worst.flatMap(each -> Optional.ofNullable(each.advice(status, install))
                .map(change -> new Recommendation(change, each.proof(install))));
        return own
                .or(() -> runs.stream()
                        .flatMap(run -> Explanation.of(run).stream())
                        .findFirst()
                        .filter(_ -> verdict != null && verdict != Verdict.Passed)
                        .map(any -> new Recommendation(forEveryKind(status), any.command(Map.of()))))
                .stream()
                .toList();
    }

    /** For a finished experiment whose kind has nothing to add. */
    public static String forEveryKind(ExperimentStatus<?> status) {
        if (!status.restored()) {
            return "A node is not known to be clean. Check it now with `kubectl flushpoint nodes`, and follow docs/runbook.md.";
        }
        return switch (requireNonNull(status.verdict())) {
            case Passed -> "Nothing. Run it again after an upgrade, since kube-proxy's versions and modes differ.";
            case Failed -> "The objective was missed. Compare it with the measurements.";
            case Planned -> "This was a dry run. If the plan is acceptable, run it again without `dryRun`.";
            case Refused -> "Remove the cause, and run it again. docs/status.md explains each reason for a refusal.";
            case Aborted -> "The nodes are clean. Run it again for a verdict, once the reason for the stop is gone.";
            case Error ->
                "Flushpoint itself failed, and the nodes are clean. Read the operator's and the agent's logs, and run it again.";
            case Inconclusive ->
                status.condition(ConditionType.ObjectiveMet)
                                .filter(met -> met.reason().equals(Reason.NoEffect.name()))
                                .isPresent()
                        ? "This shows nothing, because the fault had no effect that could be seen. Choose a fault or a Service that it reaches."
                        : "Do not count this as a pass. Remove what the result names as the disturbance, and run it again.";
        };
    }
}
