package dev.flushpoint.operator.kind.churn;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnResult;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.ChurnSettings;
import dev.flushpoint.api.churn.ChurnSpec;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.experiment.ExperimentKind.ClusterFault;
import dev.flushpoint.operator.experiment.VerdictReason;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds and evaluates the NodeRuns of a ServiceChurnExperiment. */
record ChurnKind(ChurnDriver driver, int maxPerSecond, int maxServices)
        implements ExperimentKind<ChurnSpec, ChurnResult> {
    /** With fewer of the planned changes than this, the node did not get the load that was asked for. */
    private static final int LEAST_CHANGES_PERCENT = 90;

    @Override
    public Optional<String> overLimit(ChurnSpec spec, Duration longestFault) {
        if (maxPerSecond == 0) {
            return Optional.of(
                    "This install allows no churn, because every node's kube-proxy feels it. Set the chart's limits.maxChurnPerSecond.");
        }
        if (spec.rate() > maxPerSecond) {
            return Optional.of(
                    "%d changes a second are past the limit of %d. Lower changesPerSecond, or raise the chart's limits.maxChurnPerSecond."
                            .formatted(spec.rate(), maxPerSecond));
        }
        if (spec.servicesOrDefault() > maxServices) {
            return Optional.of(
                    "%d scratch Services are past the limit of %d. Lower services, or raise the chart's limits.maxChurnServices if the cluster has that many free ClusterIPs."
                            .formatted(spec.servicesOrDefault(), maxServices));
        }
        return Durations.overLimit("duration", spec.length(), longestFault);
    }

    @Override
    public Optional<ClusterFault<ChurnSpec>> clusterFault() {
        return Optional.of(driver);
    }

    @Override
    public TaskSpec task(ChurnSpec spec) {
        return new ChurnRunSpec(spec.services(), spec.changesPerSecond(), spec.duration(), spec.propagateWithin());
    }

    @Override
    public Optional<Evaluation> evaluate(NodeRun run) {
        return Optional.ofNullable(run.getStatus().churn()).map(report -> {
            VerdictReason result = rule(run, report);
            boolean caughtUp = report.waitingMillis() == null && report.seen().trafficReturned();
            var recovered = new ConditionUpdate(
                    ConditionType.Recovered,
                    Condition.Status.of(caughtUp),
                    caughtUp ? Reason.CaughtUp : Reason.StillDown,
                    caughtUp ? "The node has applied every change." : "The node was not seen to catch up.");
            return new Evaluation(result, result.sentence() + syncs(run, report), recovered, report.slowestMillis());
        });
    }

    private static VerdictReason rule(NodeRun run, ChurnReport report) {
        ChurnSettings spec = requireNonNull(run.getSpec().churn());
        ProbeSummary seen = report.seen();
        boolean late = report.slowestMillis() > spec.objective().toMillis();
        String text = times(run, report)
                + ", %s the objective of %s.".formatted(late ? "past" : "within", Durations.format(spec.objective()));
        if (report.changes() == 0) {
            text = "%s saw no change.".formatted(run.getSpec().node());
        }
        boolean restarted = Boolean.TRUE.equals(report.proxyRestarted());
        if (restarted) {
            text += " kube-proxy ended or restarted during the run: read its log.";
        }
        if (VerdictReason.cutShort(run)) {
            return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, text);
        }
        if (late) {
            return VerdictReason.missedUnlessStarved(run, text);
        }
        if (run.getStatus().baselineLoss().unexplainedIn(seen) > 0) {
            String failed =
                    "%s Meanwhile %s.".formatted(text, VerdictReason.failures(run, seen.failures(), seen.attempts()));
            return seen.controlDownMillis() > 0
                    ? VerdictReason.disturbed(failed + " A backend's own address failed too.")
                    : VerdictReason.missedUnlessStarved(run, failed);
        }
        if (restarted) {
            return VerdictReason.disturbed(text);
        }
        if (report.changes() * 100 < spec.plannedChanges() * LEAST_CHANGES_PERCENT) {
            return VerdictReason.disturbed(
                    "%s But only %d of the %d changes were made: the API server was slow, or the operator restarted."
                            .formatted(text, report.changes(), spec.plannedChanges()));
        }
        Optional<String> doubt = run.getStatus().baselineLoss().doubtAbout(seen);
        return doubt.isPresent()
                ? VerdictReason.disturbed(text + " " + doubt.get())
                : new VerdictReason(Verdict.Passed, Reason.WithinObjective, text);
    }

    private static String times(NodeRun run, ChurnReport report) {
        String start = "On %s, with %d Services, ".formatted(run.getSpec().node(), report.services());
        Propagation applied = report.propagation();
        if (applied == null || report.waitingMillis() != null) {
            return start
                    + "%d of %d changes had not reached the kernel at the end, and the slowest took at least %s"
                            .formatted(
                                    report.changes() - (applied == null ? 0 : applied.count()),
                                    report.changes(),
                                    Durations.about(report.slowestMillis()));
        }
        return start
                + "%d changes reached the kernel after a median of %s, and the slowest after %s"
                        .formatted(
                                applied.count(),
                                Durations.about(applied.p50Millis()),
                                Durations.about(applied.maxMillis()));
    }

    /** kube-proxy's own figures, and what they say about the delay. */
    private static String syncs(NodeRun run, ChurnReport report) {
        ProxySyncs syncs = report.syncs();
        if (syncs == null) {
            return "";
        }
        Long least = syncs.minSyncPeriodMillis();
        String figures = " %s ran %d syncs of %s on average%s."
                .formatted(
                        requireNonNull(run.getStatus().proxy()).describe(),
                        syncs.count(),
                        Durations.about(syncs.meanMillis()),
                        least == null ? "" : ", with a minSyncPeriod of " + Durations.about(least));
        if (least == null || VerdictReason.cutShort(run)) {
            return figures;
        }
        if (!report.explainedBySyncs()) {
            return figures + " That does not explain the slowest change: read kube-proxy's log.";
        }
        return figures
                + (syncs.periodCausesMostDelay()
                        ? " Most of the delay is that period."
                        : " Most of the delay is the syncs, which grow with the cluster. Run this on a node in another mode to see whether that does better.");
    }

    @Override
    public String plan(NodeRun run) {
        ChurnSettings spec = requireNonNull(run.getSpec().churn());
        return "This would make %d scratch Services and change their endpoints %d times in %s, while %s observes. Every node's kube-proxy would sync for them. Nothing was touched."
                .formatted(
                        spec.servicesOrDefault(),
                        spec.plannedChanges(),
                        Durations.format(spec.length()),
                        run.getSpec().node());
    }

    @Override
    public ChurnResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<ChurnReport> report = Optional.ofNullable(run.getStatus().churn());
        return new ChurnResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                report.map(ChurnReport::services).orElse(null),
                report.map(ChurnReport::changes).orElse(null),
                report.filter(found -> found.changes() > 0)
                        .map(ChurnReport::slowestMillis)
                        .orElse(null),
                report.map(ChurnReport::propagation).orElse(null),
                report.map(ChurnReport::syncs).orElse(null),
                report.map(found -> found.seen().failures()).orElse(null),
                report.map(found -> found.seen().probes()).orElse(null));
    }

    /** The scratch Services go before the result is stored, so that a finished experiment has left nothing. */
    @Override
    public ExperimentStatus<ChurnResult> conclude(
            ChurnSpec spec, ExperimentStatus<ChurnResult> status, List<NodeRun> runs) {
        ChurnServices.of(runs.getFirst()).ifPresent(names -> driver.cleanUp(names.experimentUid()));
        return status;
    }
}
