package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.results.Evaluation;
import dev.flushpoint.results.VerdictReason;
import java.util.Optional;

/**
 * Lets a run of any kind pass only if the fault was injected, the probes covered all of it, and traffic returned. A
 * kind's own evaluation says only whether its objective was met.
 */
final class PassRule {
    private PassRule() {}

    /** Turns a Passed that lacks the evidence into Inconclusive, and says what is missing. */
    static Evaluation apply(Evaluation evaluation, NodeRunStatus status) {
        Optional<String> why =
                evaluation.verdict() == Verdict.Passed ? missingEvidence(evaluation, status) : Optional.empty();
        if (why.isEmpty()) {
            return evaluation;
        }
        VerdictReason reason = VerdictReason.disturbed("This is no pass, because %s.".formatted(why.get()));
        String summary = reason.sentence() + " " + evaluation.summary();
        return new Evaluation(reason, summary, evaluation.recovered(), evaluation.severity());
    }

    private static Optional<String> missingEvidence(Evaluation evaluation, NodeRunStatus status) {
        if (!Condition.holds(status.conditions(), ConditionType.Injected)) {
            return Optional.of("the fault is not known to have been injected");
        }
        if (status.coverage().size() < Math.max(1, status.count(TimelineEvent.Kind.Measured))) {
            return Optional.of(
                    "the agent did not report whether its probes ran throughout (are the agents and the CRDs as new as the operator?)");
        }
        for (ProbeCoverage trial : status.coverage()) {
            if (!trial.complete()) {
                return Optional.of("the probes ran for only %d%% of the fault, and an agent saw nothing for %s"
                        .formatted(trial.probedPercent(), Durations.about(trial.longestGapMillis())));
            }
        }
        boolean recovered = status.coverage().stream().allMatch(ProbeCoverage::trafficReturned)
                && evaluation.recovered().status() == Condition.Status.True;
        return recovered ? Optional.empty() : Optional.of("traffic was not seen to work after the fault");
    }
}
