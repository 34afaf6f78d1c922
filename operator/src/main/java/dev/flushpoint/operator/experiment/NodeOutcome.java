package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.results.Evaluation;
import dev.flushpoint.results.Explanation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One node's part of an experiment's status.
 *
 * @param verdict null until its run has completed
 */
record NodeOutcome(
        NodeRun run, @Nullable Verdict verdict, String summary, List<ConditionUpdate> conditions, long severity) {
    /** Finished nodes come first, because a running node has no result yet. */
    static final Comparator<NodeOutcome> WORST_FIRST = Comparator.comparing(
                    (NodeOutcome outcome) -> outcome.verdict == null)
            .thenComparing(outcome -> requireNonNullElse(outcome.verdict, Verdict.Planned))
            .thenComparing(Comparator.comparingLong(NodeOutcome::severity).reversed())
            .thenComparing(NodeOutcome::node);

    /**
     * @param atRisk names the pods that the fault could get restarted, if the run was stopped for them or is a dry run
     */
    static NodeOutcome of(NodeRun run, String atRisk) {
        NodeRunStatus status = run.getStatus();
        Optional<Evaluation> evaluation = Evaluation.of(run).map(found -> PassRule.apply(found, status));
        long severity = evaluation.map(Evaluation::severity).orElseGet(() -> PodFindings.severity(run));
        List<ConditionUpdate> conditions = new ArrayList<>();
        for (ConditionType type : ConditionType.values()) {
            status.condition(type)
                    .ifPresent(own -> conditions.add(new ConditionUpdate(
                            type,
                            own.status(),
                            own.reason(),
                            own.message() + (type == ConditionType.Accepted ? atRisk : ""))));
        }
        Termination ending = status.ending();
        if (status.phase() != Phase.Completed || ending == null) {
            evaluation.ifPresent(found -> found.conditions().stream()
                    .filter(condition -> condition.status() == Status.False)
                    .forEach(conditions::add));
            String error = status.condition(ConditionType.Reconciled)
                    .map(own -> " " + own.message())
                    .orElse("");
            return new NodeOutcome(run, null, progress(run) + error, conditions, severity);
        }
        Verdict verdict = verdict(ending, evaluation, status);
        boolean measured = evaluation.isPresent() && evaluation.get().verdict() == verdict;
        // The reason for an abort is in the run's termination, not in its measurements.
        boolean evaluated = measured && verdict != Verdict.Aborted;
        var unknown =
                new ConditionUpdate(ConditionType.ObjectiveMet, Status.Unknown, ending.reason(), ending.message());
        evaluation.ifPresent(
                found -> conditions.addAll(evaluated ? found.conditions() : List.of(found.recovered(), unknown)));
        String text = switch (ending.kind()) {
            case Planned -> Explanation.of(run).orElseThrow().plan();
            case Measured -> evaluation.map(Evaluation::summary).orElse("The agent reported no measurement.");
            case Refused, Aborted, Error ->
                measured ? evaluation.orElseThrow().summary() + " " + ending.message() : ending.message();
        };
        String loss = status.baselineLoss().describe().map(" "::concat).orElse("");
        return new NodeOutcome(run, verdict, text + atRisk + loss + cleanliness(status, verdict), conditions, severity);
    }

    private static Verdict verdict(Termination ending, Optional<Evaluation> evaluation, NodeRunStatus status) {
        Optional<Verdict> evaluated = evaluation.map(Evaluation::verdict);
        Verdict own = switch (ending.kind()) {
            case Measured -> evaluated.orElse(Verdict.Error);
            case Planned -> Verdict.Planned;
            case Refused -> Verdict.Refused;
            case Aborted -> Verdict.Aborted;
            case Error -> Verdict.Error;
        };
        Verdict worst = Collections.min(List.of(own, evaluated.orElse(own)));
        // The agent ends a run early when a real incident disturbs it. No user asked for that, so it is Inconclusive.
        boolean disturbed = worst == Verdict.Aborted && ending.reason().equals(Reason.Disturbed.name());
        return !status.settled() ? Verdict.Error : disturbed ? Verdict.Inconclusive : worst;
    }

    private static String cleanliness(NodeRunStatus status, Verdict verdict) {
        Optional<Condition> restored = status.condition(ConditionType.Restored);
        if (!status.settled()) {
            return " " + restored.map(Condition::message).orElse("The node is not known to be clean.");
        }
        if (verdict != Verdict.Error && verdict != Verdict.Aborted) {
            return "";
        }
        return restored.orElseThrow().reason().equals(Reason.NothingTouched.name())
                ? " Nothing was touched."
                : " The node is clean.";
    }

    private static String progress(NodeRun run) {
        String node = run.getSpec().node();
        NodeRunStatus status = run.getStatus();
        Optional<Condition> restored =
                status.condition(ConditionType.Restored).filter(condition -> condition.status() != Status.True);
        if (status.phase() == Phase.Pending) {
            return "Waiting for the agent on " + node + ".";
        }
        boolean accepted = status.condition(ConditionType.Accepted).isPresent();
        String step = status.condition(ConditionType.Injected)
                .map(injected -> run.getSpec().injects() ? "The trial is over." : injected.message())
                .orElse(accepted ? "Probing the baseline." : "Running the preflight.");
        return node + ": " + restored.map(Condition::message).orElse(step);
    }

    String node() {
        return run.getSpec().node();
    }

    /** True if a required condition is missing. With no fault injected, only ObjectiveMet is required. */
    boolean failedToReport(ConditionType type) {
        Optional<ConditionUpdate> injected = condition(ConditionType.Injected);
        boolean untouched = injected.isPresent() && injected.get().status() == Status.False;
        return condition(type).isEmpty() && (type == ConditionType.ObjectiveMet || !untouched);
    }

    ConditionUpdate unreported(ConditionType type) {
        Termination ending = requireNonNull(run.getStatus().ending());
        return new ConditionUpdate(type, Status.Unknown, ending.reason(), ending.message());
    }

    Optional<ConditionUpdate> condition(ConditionType type) {
        return conditions.stream().filter(condition -> condition.type() == type).findFirst();
    }
}
