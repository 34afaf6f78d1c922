package dev.flushpoint.operator.kind.flush;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Prediction.Heals;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.EndpointChurn;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.VerdictReason;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Builds the messages for a flush's plan and results. */
final class FlushMessages {
    private final NodeRun run;
    private final String node;
    private final String service;
    private final ProxyInfo proxy;
    private final FlushReport report;

    FlushMessages(NodeRun run) {
        this.run = run;
        node = run.getSpec().node();
        service = run.getSpec().service().qualifiedName();
        proxy = requireNonNull(run.getStatus().proxy());
        report = requireNonNull(run.getStatus().flush());
    }

    String plan() {
        FlushPlan plan = report.plan();
        String removal = "On %s this would remove %s. %d of %d Services would lose their route there."
                .formatted(node, String.join(", ", plan.removes()), plan.servicesHit(), plan.services());
        String repair = "The agent would repair after %s, which would take about %s."
                .formatted(about(report.maxOutageMillis()), about(plan.repairMillis()));
        StringJoiner text = new StringJoiner(" ").add(removal).add(prediction("would", "would need"));
        Optional.ofNullable(plan.churn()).map(this::expectation).ifPresent(text::add);
        return text.add(repair).add("Nothing was touched.").toString();
    }

    /** What the cluster's endpoint changes mean for this flush. */
    private String expectation(EndpointChurn churn) {
        String window = about(churn.observedMillis());
        if (churn.changes() == 0) {
            return "No %s endpoint changed in %s, so expect that.".formatted(churn.family(), window);
        }
        String seen = "%s endpoints changed %d times in %s, at most %s apart."
                .formatted(churn.family(), churn.changes(), window, about(churn.longestGapMillis()));
        String verdict = requireNonNull(run.getSpec().flush()).acceptsServiceChange()
                ? "That outage is judged against the objective of %s.".formatted(about(report.objectiveMillis()))
                : "That is Inconclusive, unless the spec has acceptHealedBy: [ServiceChange].";
        return switch (report.prediction().heals()) {
            case WithinSyncPeriod, AtNextChange ->
                "%s Expect one of the next two changes to heal the flush. %s".formatted(seen, verdict);
            case AtFullSync, Never -> seen + " Such changes do not heal this flush.";
            case Unknown -> seen;
        };
    }

    String summary(EvaluatedTrial worst, List<EvaluatedTrial> all) {
        StringJoiner text = new StringJoiner(" ").add(outcome(worst));
        Heals heals = report.prediction().heals();
        boolean byAgent = worst.trial().recoveredBy() == RecoveredBy.Agent;
        boolean cutShort = worst.verdict() == Verdict.Failed && byAgent && !contradictsPrediction(worst);
        if (cutShort) {
            text.add(prediction("could", "could have needed"));
            if (heals == Heals.AtNextChange || heals == Heals.Never) {
                text.add(report.prediction().why());
            }
        }
        text.add(recovery(worst.trial()));
        if (!cutShort && heals != Heals.Unknown && !contradictsPrediction(worst)) {
            text.add("In a quiet hour, " + prediction("would", "would need"));
        }
        if (worst.reason() == Reason.HealedByChance && EvaluatedTrial.healedByTheClustersChurn(worst.trial())) {
            text.add("To judge such a repair against the objective, set acceptHealedBy: [ServiceChange].");
        }
        witnessed(worst.trial()).ifPresent(text::add);
        if (all.size() > 1) {
            FlushResult.Trials spread = RuleFlushKind.spread(all);
            String range = "from " + about(spread.minMillis()) + " to " + about(spread.maxMillis());
            text.add("Over %d trials the outage ran %s, with a median of %s."
                    .formatted(spread.count(), range, about(spread.medianMillis())));
        }
        if (all.stream().anyMatch(this::contradictsPrediction)) {
            text.add("This contradicts the prediction (%s): %s"
                    .formatted(report.prediction().heals(), report.prediction().why()));
        }
        return text.toString();
    }

    /** The Recovered condition. */
    ConditionUpdate recovered(FlushTrial trial) {
        Reason how = switch (trial.recoveredBy()) {
            case KubeProxy -> Reason.SelfHealed;
            case Agent -> Reason.RepairedByAgent;
            case Unknown -> Reason.RepairedByOther;
        };
        boolean returned = trial.trafficReturned();
        Reason reason = returned ? how : Reason.StillDown;
        return new ConditionUpdate(ConditionType.Recovered, Status.of(returned), reason, recovery(trial));
    }

    /** A Service change or a restart can repair any flush, so a repair after either contradicts no prediction. */
    boolean contradictsPrediction(EvaluatedTrial evaluated) {
        FlushTrial trial = evaluated.trial();
        Prediction prediction = report.prediction();
        return switch (prediction.heals()) {
            case WithinSyncPeriod ->
                evaluated.verdict() == Verdict.Failed
                        && (trial.recoveryTrigger() == RecoveryTrigger.Deadline || EvaluatedTrial.unprompted(trial))
                        && prediction.within() != null
                        && trial.rulesBackMillis()
                                > Durations.parse(prediction.within()).toMillis() * 3 / 2;
            case AtNextChange, AtFullSync, Never -> EvaluatedTrial.unprompted(trial);
            case Unknown -> false;
        };
    }

    String outcome(EvaluatedTrial evaluated) {
        FlushTrial trial = evaluated.trial();
        String outage = about(trial.outageMillis());
        String objective = "the objective of " + about(report.objectiveMillis())
                + (proxy.syncPeriod() == null ? "" : " (sync period: " + proxy.syncPeriod() + ")");
        String down = "%s was down on %s for %s".formatted(service, node, outage);
        String stillDown = "%s was still down on %s after %s".formatted(service, node, outage);
        boolean byAgent = trial.recoveredBy() == RecoveredBy.Agent;
        return switch (evaluated.reason()) {
            case WithinObjective ->
                trial.outageMillis() == 0
                        ? "The rules of %s were back on %s too soon for the probes to see an outage, and within %s."
                                .formatted(service, node, objective)
                        : down + ", within " + objective + ".";
            case ObjectiveMissed -> (byAgent ? stillDown : down) + ", past " + objective + ".";
            case NoEffect ->
                "No probe of %s on %s noticed the flush, so it shows nothing about recovery.".formatted(service, node);
            case HealedByChance -> down + ", but what healed it is not something to count on.";
            case Disturbed ->
                "%s, but the measurement was disturbed: %s."
                        .formatted(down, evaluated.starved() ? VerdictReason.starvation(run) : disturbance(trial));
            default ->
                trial.outageMillis() == 0
                        ? "The fault on %s was cut short.".formatted(node)
                        : down + " when the fault was cut short.";
        };
    }

    private Optional<String> witnessed(FlushTrial trial) {
        Map<ProbeResult.To, Long> outages = trial.probes().stream()
                .filter(probe -> probe.from() == ProbeResult.From.Witness)
                .collect(Collectors.toMap(ProbeResult::to, ProbeResult::outageMillis, Math::max));
        Function<Long, String> state = outage -> outage == 0 ? "stayed up" : "was down for " + about(outage);
        String nodePort = Optional.ofNullable(outages.get(ProbeResult.To.NodePort))
                .map(outage -> " and the NodePort of " + node + " " + state.apply(outage))
                .orElse("");
        return Optional.ofNullable(outages.get(ProbeResult.To.ClusterIP))
                .map(outage -> "From the witness, the ClusterIP " + state.apply(outage) + nodePort + ".");
    }

    private String disturbance(FlushTrial trial) {
        if (EvaluatedTrial.controlFailed(trial)) {
            return "a backend's own address failed too, for " + about(trial.controlDownMillis());
        }
        if (!trial.trafficReturned()) {
            return "traffic did not return with the rules";
        }
        return trial.outageMillis() <= report.objectiveMillis()
                        && trial.outageMillis() + trial.uncertainMillis() > report.objectiveMillis()
                ? "the agent was paused for " + about(trial.uncertainMillis())
                : "the failures did not follow the loss of the rules, or the agent was paused among them";
    }

    private String recovery(FlushTrial trial) {
        String text = switch (trial.recoveredBy()) {
            case Agent ->
                trial.recoveryTrigger() == RecoveryTrigger.AutoRepair
                        ? "The agent's automatic repair restored the rules."
                        : "The agent restored the rules in %s."
                                .formatted(about(requireNonNullElse(trial.repairMillis(), 0L)));
            case Unknown -> "The rules came back, but nothing shows that kube-proxy wrote them.";
            case KubeProxy ->
                proxy.describe() + " rewrote the rules "
                        + switch (trial.recoveryTrigger()) {
                            case Canary -> "when it missed its canary chain.";
                            case PeriodicSync -> "at its periodic sync.";
                            case ServiceChange ->
                                "after a change to " + String.join(", ", trial.serviceChanges())
                                        + (trial.moreServiceChanges() == null
                                                ? "."
                                                : " and %d more.".formatted(trial.moreServiceChanges()));
                            case Restart -> "when it restarted.";
                            case Deadline, Abort, AutoRepair, Unknown -> "for an unknown reason.";
                        };
        };
        return trial.trafficReturned() ? text : text + " Traffic did not return afterwards: check the backends.";
    }

    /** The caller gives the verbs: "would" suits a plan, and "could" a wait that the agent's restore cut short. */
    private String prediction(String verb, String needs) {
        Prediction prediction = report.prediction();
        String within = requireNonNullElse(prediction.within(), "its sync period");
        String text = switch (prediction.heals()) {
            case WithinSyncPeriod -> "%s repair this within %s".formatted(verb, within);
            case AtNextChange ->
                "waits for a Service change"
                        + (prediction.within() == null ? ", however long that takes" : ", or for up to " + within);
            case AtFullSync -> needs + " up to " + within;
            case Never -> "never repairs this by itself";
            case Unknown -> "has no prediction";
        };
        return proxy.describe() + " " + text
                + (prediction.extrapolated() ? " (extrapolated from older versions)." : ".");
    }
}
