package dev.flushpoint.operator.kind.outage;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.VerdictReason;
import java.util.StringJoiner;

/** Evaluates one node's kube-proxy outage, and builds its summary. */
record OutageEvaluator(NodeRun run, OutageTrial trial) {
    Evaluation evaluation() {
        VerdictReason result = rule();
        StringJoiner summary = new StringJoiner(" ").add(result.sentence());
        if (Boolean.TRUE.equals(trial.newServiceUnreachable())) {
            summary.add("A Service created meanwhile had no rules there.");
        }
        if (Boolean.TRUE.equals(trial.endpointStale())) {
            summary.add("A Service whose endpoints changed still led to the old ones.");
        }
        if (trial.restartMillis() != null) {
            summary.add("kube-proxy was back after %s.".formatted(Durations.about(trial.restartMillis())));
        }
        if (trial.healthSilentMillis() != null) {
            summary.add("Its health port was silent for %s, and load balancers drop such a node."
                    .formatted(Durations.about(trial.healthSilentMillis())));
        }
        boolean recovered = trial.existing().trafficReturned() && trial.catchUpMillis() != null;
        Status status = recovered || trial.waitedMillis() > 0 ? Status.of(recovered) : Status.Unknown;
        Reason reason = recovered ? Reason.CaughtUp : Reason.StillDown;
        var condition = new ConditionUpdate(ConditionType.Recovered, status, reason, catchUp());
        return result.evaluation(summary.toString(), condition, trial.existing().failures());
    }

    private VerdictReason rule() {
        boolean paused = requireNonNull(run.getSpec().outage()).action() == OutageAction.Pause;
        ProbeSummary existing = trial.existing();
        long period = Durations.parse(
                        requireNonNull(requireNonNull(run.getStatus().proxy()).syncPeriod()))
                .toMillis();
        String failures = VerdictReason.failures(run, existing.failures(), existing.attempts());
        String text = "With kube-proxy %s on %s, %s. %s"
                .formatted(paused ? "paused" : "killed", run.getSpec().node(), failures, catchUp());
        if (VerdictReason.cutShort(run)) {
            return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, text);
        }
        if (existing.failures() > 0 && existing.controlDownMillis() > 0) {
            return VerdictReason.disturbed(text + " A backend's own address failed too.");
        }
        if (existing.failures() > 0
                || requireNonNullElse(trial.catchUpMillis(), trial.waitedMillis()) > period
                || (!paused && trial.restartMillis() == null)) {
            return VerdictReason.missedUnlessStarved(
                    run,
                    text
                            + " The objective is no failure, and a catch-up within the sync period of %s."
                                    .formatted(Durations.about(period)));
        }
        if (trial.catchUpMillis() == null || (paused && !Boolean.TRUE.equals(trial.newServiceUnreachable()))) {
            return new VerdictReason(
                    Verdict.Inconclusive,
                    Reason.NoEffect,
                    text + " The scratch Services were not seen to change while kube-proxy was away.");
        }
        return new VerdictReason(Verdict.Passed, Reason.WithinObjective, text);
    }

    private String catchUp() {
        return trial.catchUpMillis() == null
                ? "The node was not seen to catch up."
                : "The node caught up %s after kube-proxy's return.".formatted(Durations.about(trial.catchUpMillis()));
    }
}
