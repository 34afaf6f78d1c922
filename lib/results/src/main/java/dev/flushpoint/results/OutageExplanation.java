package dev.flushpoint.results;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageSettings;
import dev.flushpoint.api.run.NodeRun;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's kube-proxy outage. */
final class OutageExplanation extends Explanation {
    private final OutageSettings spec;

    OutageExplanation(NodeRun run, OutageSettings spec) {
        super(run);
        this.spec = spec;
    }

    private OutageReport report() {
        return requireNonNull(run.getStatus().outage());
    }

    @Override
    public String plan() {

        String proxy = proxy().describe();
        String action = switch (spec.action()) {
            case Pause -> "pause " + proxy + " for";
            case Kill -> "kill " + proxy + " and wait for it for up to";
            case HoldLock -> "hold the xtables lock, which " + proxy + ", the CNI and firewall tools need, for";
        };
        String length = Durations.format(spec.length());
        return "On %s this would %s %s, and make two scratch Services meanwhile. Nothing was touched."
                .formatted(node, action, length);
    }

    @Override
    Evaluation evaluate() {
        OutageReport report = report();
        VerdictReason result = judge(report);
        String summary = result.sentence() + staleServices();
        if (report.restartMillis() != null) {
            summary += " kube-proxy was back after %s.".formatted(about(report.restartMillis()));
        }
        Long silent = report.healthSilentMillis();
        if (silent != null) {
            summary += silent == 0
                    ? " Its health port answered 200 throughout."
                    : " Its health port gave no 200 for %s, and load balancers drop such a node."
                            .formatted(about(silent));
        }
        boolean caughtUp = report.existing().trafficReturned() && report.catchUpMillis() != null;
        ConditionUpdate recovered = caughtUp || report.waitedMillis() > 0
                ? recovered(caughtUp, Reason.CaughtUp, catchUp())
                : new ConditionUpdate(ConditionType.Recovered, Condition.Status.Unknown, Reason.StillDown, catchUp());
        return new Evaluation(result, summary, recovered, report.existing().failures());
    }

    private VerdictReason judge(OutageReport report) {
        ProbeSummary existing = report.existing();
        String text =
                "With %s, %s. %s".formatted(fault(), failures(existing.failures(), existing.attempts()), catchUp());
        if (cutShort()) {
            return VerdictReason.aborted(text);
        }
        if (lostConnections(existing) && existing.controlDownMillis() > 0) {
            return VerdictReason.disturbed(text + " A backend's own address failed too.");
        }
        long objective = spec.action().catchUpWithinMillis(requireNonNull(syncPeriodMillis()));
        boolean late = requireNonNullElse(report.catchUpMillis(), report.waitedMillis()) > objective;
        if (lostConnections(existing) || late || neverRestarted()) {
            return failedUnlessStarved("%s The objective is no failure, and a catch-up within %s (sync period: %s)."
                    .formatted(text, about(objective), proxy().syncPeriod()));
        }
        boolean felt = spec.action() == OutageAction.Kill || Boolean.TRUE.equals(report.newServiceUnreachable());
        return felt && report.catchUpMillis() != null
                ? passedUnlessLossy(existing, text)
                : VerdictReason.noEffect(
                        text + " The scratch Services were not seen to change while kube-proxy was away.");
    }

    private boolean neverRestarted() {
        return spec.action() == OutageAction.Kill && report().restartMillis() == null;
    }

    private String fault() {
        return switch (spec.action()) {
            case Pause -> "kube-proxy paused on " + node;
            case Kill -> "kube-proxy killed on " + node;
            case HoldLock -> "the xtables lock held on " + node;
        };
    }

    private String catchUp() {
        Long millis = report().catchUpMillis();
        return millis == null
                ? "The node was not seen to catch up."
                : "The node caught up %s after kube-proxy could work again.".formatted(about(millis));
    }

    private String staleServices() {
        boolean created = Boolean.TRUE.equals(report().newServiceUnreachable());
        boolean changed = Boolean.TRUE.equals(report().endpointStale());
        return (created ? " A Service created meanwhile had no rules there." : "")
                + (changed ? " A Service whose endpoints changed still led to the old ones." : "");
    }

    @Override
    public String cause() {
        return "The experiment ran with %s. The kernel goes on forwarding by the rules that it has, but nothing updates them until kube-proxy can work again."
                .formatted(fault());
    }

    @Override
    public String blastRadius() {
        String lock =
                " kube-proxy needs the lock for each sync, and the CNI and firewall tools that take it had to wait too.";
        return "Every Service that changed meanwhile was out of date on %s.%s%s"
                .formatted(node, staleServices(), spec.action() == OutageAction.HoldLock ? lock : "");
    }

    @Override
    public @Nullable String advice(ExperimentStatus<?> status, Install install) {
        if (status.verdict() == Verdict.Passed) {
            return "Traffic does not show that kube-proxy has stopped, so alert on FlushpointKubeProxyUnhealthy.";
        }
        if (status.verdict() != Verdict.Failed) {
            return null;
        }
        if (neverRestarted()) {
            return "kube-proxy did not come back. Check its pod on %s, its events and the node's kubelet. Then delete that pod, since kubelet delays the restart of a container that has ended before."
                    .formatted(node);
        }
        return lostConnections(report().existing())
                ? "Existing Services should outlive kube-proxy. Check its start-up log on %s for rules that it removes, and drain a node before you restart its kube-proxy."
                        .formatted(node)
                : "kube-proxy was slow to catch up. Check its sync times and its CPU limit on %s. A ServiceChurnExperiment measures whether another proxy mode would do better."
                        .formatted(node);
    }

    @Override
    public List<Column> figures() {
        ProbeSummary existing = report().existing();
        return List.of(
                new Column("Catch-up", Wording.time(report().catchUpMillis())),
                new Column("Failed", Wording.share(existing.failures(), existing.attempts())));
    }

    @Override
    public List<String> overruns() {
        long duration = spec.length().toMillis();
        Long silent = report().healthSilentMillis();
        Long restart = report().restartMillis();
        List<String> sentences = new ArrayList<>();
        if (restart != null && Wording.visiblyPast(restart, duration)) {
            sentences.add(
                    "On %s, kube-proxy was back after %s, past the duration of %s. The agent can only wait for kubelet to restart it."
                            .formatted(node, about(restart), about(duration)));
        }
        Long catchUp = report().catchUpMillis();
        Long period = syncPeriodMillis();
        if (spec.action() == OutageAction.HoldLock
                && catchUp != null
                && period != null
                && Wording.visiblyPast(catchUp, period)) {
            sentences.add(
                    "On %s, the catch-up took %s, past the sync period of %s. kube-proxy retries a failed sync a whole period later, and that sync takes time too."
                            .formatted(node, about(catchUp), proxy().syncPeriod()));
        }
        if (silent != null && Wording.visiblyPast(silent, duration)) {
            sentences.add(
                    "On %s, the health port gave no 200 for %s, though the outage was limited to %s. kube-proxy reports healthy only once it runs and has synced."
                            .formatted(node, about(silent), about(duration)));
        }
        return sentences;
    }

    @Override
    List<ChartMark> marks(RecordedTrial trial) {
        Long recovered = trial.recoveredMillis();
        Long restart = report().restartMillis();
        Long catchUp = report().catchUpMillis();
        if (recovered == null || (restart == null && catchUp == null && report().waitedMillis() == 0)) {
            return List.of();
        }
        // The agent records the step Recovered only after it has waited for the catch-up.
        long waitedFrom = recovered - report().waitedMillis();
        // A kube-proxy that restarts needs the lock too.
        boolean lock = spec.action() == OutageAction.HoldLock;
        long back = restart == null || lock ? waitedFrom : restart;
        List<ChartMark> marks = new ArrayList<>();
        String stale = "kube-proxy could work again. Its rules were still out of date.";
        marks.add(ChartMark.event(lock ? "Lock freed" : "kube-proxy back", "", back, stale));
        Long period = syncPeriodMillis();
        if (period != null) {
            long within = spec.action().catchUpWithinMillis(period);
            String meaning =
                    "No new connection may fail, and the node must catch up within the sync period. After a held lock it gets 1s more.";
            marks.add(
                    ChartMark.objective("caught up within " + about(within), waitedFrom, waitedFrom + within, meaning));
        }
        if (catchUp != null) {
            String meaning = "The Services that were created and changed during the outage worked on this node.";
            marks.add(ChartMark.event("Caught up", "", waitedFrom + catchUp, meaning));
        }
        return marks;
    }
}
