package dev.flushpoint.cli.kind;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnSettings;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.result.Explanation;
import dev.flushpoint.cli.result.Wording;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one node saw of a churn, in words. */
public record ChurnExplanation(NodeRun run, ChurnReport report) implements Explanation {
    @AutoService(Explanation.Provider.class)
    public static final class ChurnProvider implements Explanation.Provider {
        @Override
        public Optional<Explanation> explain(NodeRun run) {
            return Optional.ofNullable(run.getStatus().churn()).map(report -> new ChurnExplanation(run, report));
        }
    }

    @Override
    public String cause() {
        String changes = "The experiment changed the endpoints of %d scratch Services, and %s saw %d changes."
                .formatted(settings().servicesOrDefault(), node(), report.changes());
        ProxySyncs syncs = report.syncs();
        if (syncs == null) {
            return changes;
        }
        return "%s A change waits for kube-proxy's next sync%s, and then for that sync, which took %s on average."
                .formatted(
                        changes,
                        least() == null ? "" : " (minSyncPeriod: " + Wording.time(least()) + ")",
                        about(syncs.meanMillis()));
    }

    @Override
    public String blastRadius() {
        return "Every node's kube-proxy got the changes. On %s, a change to any of its %d Services would have waited for the same syncs."
                .formatted(node(), report.services());
    }

    @Override
    public Optional<String> advice(Verdict verdict, ExperimentStatus<?> status) {
        if (Boolean.TRUE.equals(report.proxyRestarted())) {
            return Optional.of("kube-proxy on %s ended or restarted. Find out why in its log, and run this again."
                    .formatted(node()));
        }
        if (verdict != Verdict.Failed) {
            return Optional.empty();
        }
        if (report.slowestMillis() <= settings().objective().toMillis()) {
            return Optional.of(
                    "The changes arrived in time, but a Service that did not change lost connections. Check kube-proxy's log on %s."
                            .formatted(node()));
        }
        ProxySyncs syncs = report.syncs();
        if (syncs == null) {
            return Optional.of("kube-proxy on %s finished no sync, or restarted. Check its log.".formatted(node()));
        }
        if (!report.explainedBySyncs()) {
            return Optional.of("The syncs' times do not explain the slowest change. Read kube-proxy's log on %s."
                    .formatted(node()));
        }
        if (syncs.periodCausesMostDelay()) {
            return Optional.of("Lower kube-proxy's `minSyncPeriod`, which is most of the delay.");
        }
        ProxyInfo proxy = run.getStatus().proxy();
        return Optional.of(
                proxy != null && proxy.mode() == ProxyInfo.Mode.nftables
                        ? "The syncs are slow even in nftables mode. Check kube-proxy's CPU limit, its version of nft, and the node's load."
                        : "The syncs are slow, and grow with the cluster in this mode. Run this on a node in nftables mode, and see whether it does better with `kubectl flushpoint compare`.");
    }

    @Override
    public List<Column> figures() {
        Propagation applied = report.propagation();
        String slowest = (report.waitingMillis() == null ? "" : "at least ") + about(report.slowestMillis());
        return List.of(
                new Column("Slowest", report.changes() == 0 ? "not seen" : slowest),
                new Column("Median", Wording.time(applied == null ? null : applied.p50Millis())),
                new Column("Objective", about(settings().objective().toMillis())),
                new Column("Changes", Integer.toString(report.changes())));
    }

    private @Nullable Long least() {
        return report.syncs() == null ? null : report.syncs().minSyncPeriodMillis();
    }

    private ChurnSettings settings() {
        return requireNonNull(run.getSpec().churn());
    }

    private String node() {
        return run.getSpec().node();
    }
}
