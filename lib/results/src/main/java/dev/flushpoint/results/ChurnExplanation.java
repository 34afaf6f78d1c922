package dev.flushpoint.results;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnSettings;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.run.NodeRun;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one node saw of a churn. */
final class ChurnExplanation extends Explanation {
    /** With fewer of the planned changes than this, the node did not get the load that was asked for. */
    private static final int LEAST_CHANGES_PERCENT = 90;

    private final ChurnSettings spec;

    ChurnExplanation(NodeRun run, ChurnSettings spec) {
        super(run);
        this.spec = spec;
    }

    private ChurnReport report() {
        return requireNonNull(run.getStatus().churn());
    }

    @Override
    public String plan() {

        return "This would make %d scratch Services and change their endpoints %d times in %s, while %s observes. Every node's kube-proxy would sync for them. Nothing was touched."
                .formatted(spec.servicesOrDefault(), spec.plannedChanges(), Durations.format(spec.length()), node);
    }

    @Override
    Evaluation evaluate() {
        VerdictReason result = judge(report());
        boolean caughtUp = report().waitingMillis() == null && report().seen().trafficReturned();
        String message = caughtUp ? "The node has applied every change." : "The node was not seen to catch up.";
        return new Evaluation(
                result,
                result.sentence() + syncs() + delay(),
                recovered(caughtUp, Reason.CaughtUp, message),
                report().slowestMillis());
    }

    private VerdictReason judge(ChurnReport report) {

        ProbeSummary seen = report.seen();
        boolean late = report.slowestMillis() > spec.objective().toMillis();
        String text = times(report)
                + ", %s the objective of %s.".formatted(late ? "past" : "within", Durations.format(spec.objective()));
        if (report.changes() == 0) {
            text = "%s saw no change.".formatted(node);
        }
        boolean restarted = Boolean.TRUE.equals(report.proxyRestarted());
        if (restarted) {
            text += " kube-proxy ended or restarted during the run: read its log.";
        }
        if (cutShort()) {
            return VerdictReason.aborted(text);
        }
        if (late) {
            return failedUnlessStarved(text);
        }
        if (lostConnections(seen)) {
            String failed = "%s Meanwhile %s.".formatted(text, failures(seen.failures(), seen.attempts()));
            return seen.controlDownMillis() > 0
                    ? VerdictReason.disturbed(failed + " A backend's own address failed too.")
                    : failedUnlessStarved(failed);
        }
        if (restarted) {
            return VerdictReason.disturbed(text);
        }
        if (report.changes() * 100 < spec.plannedChanges() * LEAST_CHANGES_PERCENT) {
            return VerdictReason.disturbed(
                    "%s But only %d of the %d changes were made: the API server was slow, or the operator restarted."
                            .formatted(text, report.changes(), spec.plannedChanges()));
        }
        return passedUnlessLossy(seen, text);
    }

    private String times(ChurnReport report) {
        String start = "On %s, with %d Services, ".formatted(node, report.services());
        Propagation applied = report.propagation();
        if (applied == null || report.waitingMillis() != null) {
            return start
                    + "%d of %d changes had not reached the kernel at the end, and the slowest took at least %s"
                            .formatted(
                                    report.changes() - (applied == null ? 0 : applied.count()),
                                    report.changes(),
                                    about(report.slowestMillis()));
        }
        return start
                + "%d changes reached the kernel after a median of %s, and the slowest after %s"
                        .formatted(applied.count(), about(applied.p50Millis()), about(applied.maxMillis()));
    }

    /** kube-proxy's own figures. */
    private String syncs() {
        ProxySyncs syncs = report().syncs();
        if (syncs == null) {
            return "";
        }
        Long least = syncs.minSyncPeriodMillis();
        String period = least == null ? "" : ", with a minSyncPeriod of " + about(least);
        return " %s ran %d syncs of %s on average%s."
                .formatted(proxy().describe(), syncs.count(), about(syncs.meanMillis()), period);
    }

    /** What kube-proxy's figures say about the delay. */
    private String delay() {
        ProxySyncs syncs = report().syncs();
        if (syncs == null || syncs.minSyncPeriodMillis() == null || cutShort()) {
            return "";
        }
        if (!report().explainedBySyncs()) {
            return " That does not explain the slowest change: read kube-proxy's log.";
        }
        return syncs.periodCausesMostDelay()
                ? " Most of the delay is that period."
                : " Most of the delay is the syncs, which grow with the cluster. Run this on a node in another mode to see whether that does better.";
    }

    @Override
    public String cause() {
        return "The experiment changed the endpoints of %d scratch Services. A change waits for kube-proxy's next sync, and then for that sync to finish.%s"
                .formatted(spec.servicesOrDefault(), syncs());
    }

    @Override
    public String blastRadius() {
        return "Every node's kube-proxy got the changes. On %s, a change to any of its %d Services would have waited for the same syncs."
                .formatted(node, report().services());
    }

    @Override
    public @Nullable String advice(ExperimentStatus<?> status, Install install) {
        if (Boolean.TRUE.equals(report().proxyRestarted())) {
            return "kube-proxy on %s ended or restarted. Find out why in its log, and run this again.".formatted(node);
        }
        if (status.verdict() != Verdict.Failed) {
            return null;
        }
        if (report().slowestMillis() <= spec.objective().toMillis()) {
            return "The changes arrived in time, but a Service that did not change lost connections. Check kube-proxy's log on %s."
                    .formatted(node);
        }
        ProxySyncs syncs = report().syncs();
        if (syncs == null || !report().explainedBySyncs()) {
            return "kube-proxy's syncs do not explain the slowest change. Read its log on %s.".formatted(node);
        }
        if (syncs.periodCausesMostDelay()) {
            return "Lower kube-proxy's `minSyncPeriod`, which is most of the delay, to %s (`--%s-min-sync-period`), and restart it. It then syncs more often, and takes more CPU time."
                    .formatted(
                            Durations.format(Duration.ofMillis(Math.min(
                                    requireNonNull(syncs.minSyncPeriodMillis()) / 2,
                                    spec.objective().toMillis() / 4))),
                            proxy().mode() == ProxyInfo.Mode.ipvs ? "ipvs" : "iptables");
        }
        return proxy().mode() == ProxyInfo.Mode.nftables
                ? "The syncs are slow even in nftables mode. Check kube-proxy's CPU limit, its version of nft, and the node's load."
                : "The syncs are slow, and grow with the cluster in this mode. Run this on a node in nftables mode, and see whether it does better with `kubectl flushpoint compare`.";
    }

    @Override
    public List<Column> figures() {
        Propagation applied = report().propagation();
        String slowest = (report().waitingMillis() == null ? "" : "at least ") + about(report().slowestMillis());
        return List.of(
                new Column("Slowest", report().changes() == 0 ? "not seen" : slowest),
                new Column("Median", Wording.time(applied == null ? null : applied.p50Millis())),
                new Column("Objective", about(spec.objective().toMillis())),
                new Column("Changes", Integer.toString(report().changes())));
    }

    /** These times count from each change, and not from one moment of the run, so they have their own axis. */
    @Override
    List<ChartMark> marks(RecordedTrial trial) {
        List<ChartMark> marks = new ArrayList<>();
        long objective = spec.objective().toMillis();
        String meaning =
                "The longest that a change may take from its EndpointSlice to the kernel. No new connection may fail either.";
        marks.add(ChartMark.objective("each change within " + about(objective), 0, objective, meaning));
        ProxySyncs syncs = report().syncs();
        if (syncs != null && syncs.minSyncPeriodMillis() != null) {
            marks.add(ChartMark.setting(
                    "minSyncPeriod", syncs.minSyncPeriodMillis(), "The least time between two of kube-proxy's syncs."));
        }
        Propagation applied = report().propagation();
        if (applied != null) {
            marks.add(timed("Fastest", applied.minMillis(), "The shortest time that a change took."));
            marks.add(timed("Median", applied.p50Millis(), "Half of the changes took at most this long."));
            marks.add(timed("90th percentile", applied.p90Millis(), "Nine in ten took at most this long."));
            marks.add(timed("Slowest", applied.maxMillis(), "The longest time of a change that arrived."));
        }
        Long waiting = report().waitingMillis();
        if (waiting != null) {
            marks.add(timed("Still waiting", waiting, "The age of the oldest change that had not arrived at the end."));
        }
        return marks.stream().map(ChartMark::onOwnAxis).toList();
    }

    private static ChartMark timed(String name, long millis, String meaning) {
        return ChartMark.event(name, about(millis), millis, meaning);
    }
}
