package dev.flushpoint.cli.kind;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.result.Explanation;
import dev.flushpoint.cli.result.Wording;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One node's flush in words.
 *
 * @param trial the one with the longest outage
 */
public record FlushExplanation(NodeRun run, FlushReport report, FlushTrial trial) implements Explanation {
    @AutoService(Explanation.Provider.class)
    public static final class FlushProvider implements Explanation.Provider {
        @Override
        public Optional<Explanation> explain(NodeRun run) {
            return Optional.ofNullable(run.getStatus().flush())
                    .flatMap(report -> report.trials().stream()
                            .max(Comparator.comparingLong(FlushTrial::outageMillis))
                            .map(longest -> new FlushExplanation(run, report, longest)));
        }
    }

    @Override
    public String cause() {
        String like = switch (requireNonNull(run.getSpec().flush()).flush()) {
            case Service -> "as when one Service's rules are lost";
            case Rules -> "as when another tool flushes them";
            case Everything -> "as a firewall reload does";
            case Hooks -> "as when another tool rewrites the built-in chains";
            case Filter -> "as a bare `iptables -F` does";
        };
        return "The experiment removed %s on %s, %s. %s"
                .formatted(String.join(", ", report.plan().removes()), node(), like, recovery());
    }

    private String recovery() {
        String back = "kube-proxy wrote them again after " + about(trial.rulesBackMillis());
        return switch (trial.recoveryTrigger()) {
            case Canary -> back + ", when it missed its canary chain.";
            case PeriodicSync -> back + ", at its periodic sync.";
            case ServiceChange -> back + ", after a Service changed.";
            case Restart -> back + ", because it restarted.";
            case Deadline ->
                "kube-proxy did not put them back, so the agent did. "
                        + report.prediction().why();
            case Abort -> "The run was stopped before kube-proxy wrote them again.";
            case AutoRepair -> "The automatic repair had them back after %s.".formatted(about(trial.rulesBackMillis()));
            case Unknown -> "They were back after %s, for an unknown reason.".formatted(about(trial.rulesBackMillis()));
        };
    }

    @Override
    public String blastRadius() {
        return "%d of the %d Services on %s lost their route there."
                .formatted(report.plan().servicesHit(), report.plan().services(), node());
    }

    @Override
    public Optional<String> advice(Verdict verdict, ExperimentStatus<?> status) {
        boolean byChange = trial.recoveryTrigger() == RecoveryTrigger.ServiceChange
                && !trial.serviceChanges().stream().allMatch(Names::changedByFlushpoint);
        return Optional.ofNullable(
                switch (verdict) {
                    case Failed -> afterFailure();
                    case Passed ->
                        byChange && !healsByItself()
                                ? "This pass rests on the cluster's own Service changes. For a quiet hour, turn on the chart's `watch.repair`."
                                : null;
                    case Inconclusive ->
                        byChange
                                        && trial.outageMillis() > 0
                                        && !requireNonNull(run.getSpec().flush())
                                                .acceptsServiceChange()
                                ? "If this cluster's Services always change this often, run it again with `--accept-healed-by ServiceChange`. Otherwise run it in a quiet hour."
                                : null;
                    default -> null;
                });
    }

    private String afterFailure() {
        if (trial.recoveryTrigger() == RecoveryTrigger.AutoRepair) {
            return "The automatic repair works, but takes longer than the objective. Check the node's load and the agent's CPU limit, or raise `recoverWithin`.";
        }
        if (healsByItself()) {
            return "kube-proxy repairs this flush, but not within the objective. Lower its sync period, or turn on the chart's `watch.repair`.";
        }
        return ("Do not count on kube-proxy to repair this. Turn on the chart's `watch.repair`, and check it with `testRepair: true`."
                        + " In a real incident, run `kubectl flushpoint repair %s` or restart kube-proxy there.")
                .formatted(node());
    }

    private boolean healsByItself() {
        return report.prediction().heals() == Prediction.Heals.WithinSyncPeriod;
    }

    @Override
    public List<Column> figures() {
        return List.of(
                new Column("Outage", trial.outageMillis() == 0 ? "none" : about(trial.outageMillis())),
                new Column("Objective", about(report.objectiveMillis())),
                new Column("Repaired by", trial.recoveredBy().name()));
    }

    @Override
    public List<String> overruns() {
        return Stream.of(pastDeadline(), pastPrediction())
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<String> pastDeadline() {
        long deadline = report.maxOutageMillis();
        long longest = Math.max(trial.outageMillis(), trial.rulesBackMillis());
        if (!Wording.visiblyPast(longest, deadline)) {
            return Optional.empty();
        }
        String repair =
                trial.repairMillis() == null ? "" : "The repair took %s. ".formatted(about(trial.repairMillis()));
        String traffic = Wording.visiblyPast(trial.outageMillis(), trial.rulesBackMillis())
                ? ", and connections failed until %s".formatted(about(trial.outageMillis()))
                : "";
        return Optional.of(
                "On %s, the limit of %s is when the agent starts to repair, not when it has finished. %sThe rules were back after %s%s."
                        .formatted(node(), about(deadline), repair, about(trial.rulesBackMillis()), traffic));
    }

    private Optional<String> pastPrediction() {
        String within = report.prediction().within();
        if (within == null
                || !Wording.visiblyPast(
                        trial.rulesBackMillis(), Durations.parse(within).toMillis())) {
            return Optional.empty();
        }
        String why = trial.recoveredBy() == RecoveredBy.KubeProxy
                ? "That bound is for an idle node: a sync can start late on a busy one, and takes time itself."
                : "kube-proxy made no repair in that time, so check its log for syncs that fail.";
        return Optional.of("On %s, the rules were away for %s, though kube-proxy was predicted to repair within %s. %s"
                .formatted(node(), about(trial.rulesBackMillis()), within, why));
    }

    private String node() {
        return run.getSpec().node();
    }
}
