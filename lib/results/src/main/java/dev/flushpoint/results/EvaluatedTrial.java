package dev.flushpoint.results;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;

/** One trial and its verdict. If the evidence allows another explanation, the verdict is Inconclusive. */
public record EvaluatedTrial(FlushTrial trial, Verdict verdict, Reason reason, boolean starved) {
    /** The agent sees the rules return up to this late, because it polls for them. */
    private static final long POLLING_MILLIS = 500;

    private EvaluatedTrial(FlushTrial trial, Verdict verdict, Reason reason) {
        this(trial, verdict, reason, false);
    }

    /** The run's finished trials. */
    public static List<EvaluatedTrial> worstFirst(NodeRun run) {
        FlushReport report = run.getStatus().flush();

        List<EvaluatedTrial> trials = new ArrayList<>();
        for (int i = 0; report != null && i < report.trials().size(); i++) {
            boolean starved = run.getStatus().starved(i);
            trials.add(of(report.trials().get(i), report, run.getSpec(), starved));
        }
        trials.sort(Comparator.comparing(EvaluatedTrial::verdict)
                .thenComparingLong(each -> -each.trial().outageMillis()));
        return trials;
    }

    /** @param starved whether the node was short of processor time in this trial */
    private static EvaluatedTrial of(FlushTrial trial, FlushReport report, NodeRunSpec spec, boolean starved) {
        Duration interval = spec.probesOrDefault().intervalOrDefault();
        FlushRunSpec flush = requireNonNull(spec.flush());
        boolean accepted = flush.acceptsServiceChange() && healedByTheClustersChurn(trial);
        long outage = trial.outageMillis();
        if (trial.recoveryTrigger() == RecoveryTrigger.Abort) {
            return new EvaluatedTrial(trial, Verdict.Aborted, Reason.AbortRequested);
        }
        if (outage == 0) {
            // On a busy cluster a sync can come between two probes. Lost filter rules would not have failed them
            // anyway.
            boolean betweenProbes = accepted
                    && flush.flush() != FlushKind.Filter
                    && trial.rulesBackMillis()
                            <= Math.min(report.objectiveMillis(), interval.toMillis() + POLLING_MILLIS);
            return betweenProbes
                    ? new EvaluatedTrial(trial, Verdict.Passed, Reason.WithinObjective)
                    : new EvaluatedTrial(trial, Verdict.Inconclusive, Reason.NoEffect);
        }
        // If traffic stays down after the rules are back, the missing rules were not the cause.
        boolean outlastedRules = !trial.trafficReturned()
                || (outage > report.objectiveMillis()
                        && trial.rulesBackMillis() + interval.toMillis() < report.objectiveMillis());
        if (controlFailed(trial) || scattered(trial, interval) || outlastedRules) {
            return new EvaluatedTrial(trial, Verdict.Inconclusive, Reason.Disturbed);
        }
        if (outage > report.objectiveMillis()) {
            // On a starved node, a late or overdue repair may only have been slow. That cannot explain a repair that
            // kube-proxy was not expected to make.
            boolean repairWasDue = trial.recoveryTrigger() != RecoveryTrigger.Deadline
                    || report.prediction().heals() == Prediction.Heals.WithinSyncPeriod;
            return starved && repairWasDue
                    ? new EvaluatedTrial(trial, Verdict.Inconclusive, Reason.Disturbed, true)
                    : new EvaluatedTrial(trial, Verdict.Failed, Reason.ObjectiveMissed);
        }
        // The automatic repair acts on a flush only when the experiment asks to test it.
        boolean tested = trial.recoveryTrigger() == RecoveryTrigger.AutoRepair;
        if (outage + trial.uncertainMillis() > report.objectiveMillis()
                || (trial.recoveredBy() == RecoveredBy.Agent && !tested)) {
            return new EvaluatedTrial(trial, Verdict.Inconclusive, Reason.Disturbed);
        }
        return tested || accepted || unprompted(trial)
                ? new EvaluatedTrial(trial, Verdict.Passed, Reason.WithinObjective)
                : new EvaluatedTrial(trial, Verdict.Inconclusive, Reason.HealedByChance);
    }

    /** Changes that another of Flushpoint's runs made say nothing about the cluster. */
    static boolean healedByTheClustersChurn(FlushTrial trial) {
        return trial.recoveryTrigger() == RecoveryTrigger.ServiceChange
                && !trial.serviceChanges().stream().allMatch(Names::changedByFlushpoint);
    }

    /** Whether kube-proxy repaired the rules without a Service change or a restart to trigger it. */
    static boolean unprompted(FlushTrial trial) {
        return trial.recoveredBy() == RecoveredBy.KubeProxy
                && (trial.recoveryTrigger() == RecoveryTrigger.Canary
                        || trial.recoveryTrigger() == RecoveryTrigger.PeriodicSync);
    }

    /** True if the control probes, which go straight to a backend, failed for over a tenth of the outage. */
    static boolean controlFailed(FlushTrial trial) {
        return trial.controlDownMillis() * 10 > trial.outageMillis();
    }

    /** True if too few probes failed for the outage's length. Missing rules would have failed every attempt. */
    private static boolean scattered(FlushTrial trial, Duration interval) {
        long mostFailures = trial.probes().stream()
                .filter(ProbeResult::counts)
                .mapToLong(ProbeResult::failures)
                .max()
                .orElse(0);
        return mostFailures * interval.toNanos() * 2
                < Duration.ofMillis(trial.outageMillis()).toNanos();
    }

    public static FlushResult.Trials spread(List<EvaluatedTrial> trials) {
        long[] outages = trials.stream()
                .mapToLong(each -> each.trial().outageMillis())
                .sorted()
                .toArray();
        long median = Durations.median(LongStream.of(outages));
        return new FlushResult.Trials(outages.length, outages[0], median, outages[outages.length - 1]);
    }

    /** A Service change or a restart can repair any flush, so a repair after either contradicts no prediction. */
    public boolean contradicts(Prediction prediction) {
        return switch (prediction.heals()) {
            case WithinSyncPeriod ->
                verdict == Verdict.Failed
                        && (trial.recoveryTrigger() == RecoveryTrigger.Deadline || unprompted(trial))
                        && prediction.within() != null
                        && trial.rulesBackMillis()
                                > Durations.parse(prediction.within()).toMillis() * 3 / 2;
            case AtNextChange, AtFullSync, Never -> unprompted(trial);
            case Unknown -> false;
        };
    }
}
