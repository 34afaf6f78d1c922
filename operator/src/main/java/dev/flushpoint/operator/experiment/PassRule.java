package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.TimelineEvent;
import java.util.List;
import java.util.Optional;

/**
 * Lets a run of any kind pass only if the fault was injected, the probes covered all of it, and traffic returned. A
 * kind's own evaluation says only whether its objective was met.
 */
final class PassRule {
    private PassRule() {}

    /** Turns a Passed that lacks the evidence into Inconclusive, and says what is missing. */
    static Evaluation apply(Evaluation evaluation, NodeRunStatus status) {
        String why = evaluation.verdict() == Verdict.Passed
                ? missingEvidence(evaluation, status).orElse(null)
                : null;
        if (why == null) {
            return evaluation;
        }
        VerdictReason reason = VerdictReason.disturbed("This is no pass, because %s.".formatted(why));
        List<ConditionUpdate> conditions = evaluation.conditions().stream()
                .map(condition -> condition.type() == ConditionType.ObjectiveMet ? reason.condition() : condition)
                .toList();
        String summary = reason.sentence() + " " + evaluation.summary();
        return new Evaluation(reason.verdict(), summary, conditions, evaluation.severity());
    }

    private static Optional<String> missingEvidence(Evaluation evaluation, NodeRunStatus status) {
        if (!Condition.holds(status.conditions(), ConditionType.Injected)) {
            return Optional.of("the fault is not known to have been injected");
        }
        if (status.coverage().size() < Math.max(1, status.count(TimelineEvent.Kind.Measured))) {
            return Optional.of(
                    "the agent did not report whether its probes ran throughout (are the agents and the CRDs as new as the operator?)");
        }
        Optional<ProbeCoverage> gap =
                status.coverage().stream().filter(trial -> !trial.complete()).findFirst();
        if (gap.isPresent()) {
            return gap.map(trial -> "the probes ran for only %d%% of the fault, and an agent saw nothing for %s"
                    .formatted(trial.probedPercent(), Durations.about(trial.longestGapMillis())));
        }
        boolean recovered = status.coverage().stream().allMatch(ProbeCoverage::trafficReturned)
                && evaluation.conditions().stream()
                        .anyMatch(condition -> condition.type() == ConditionType.Recovered
                                && condition.status() == Condition.Status.True);
        return recovered ? Optional.empty() : Optional.of("traffic was not seen to work after the fault");
    }
}
