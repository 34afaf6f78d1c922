package dev.flushpoint.results;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Prediction.Heals;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.EndpointChurn;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushSettings;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One node's flush. {@link EvaluatedTrial} decides each trial's verdict. */
final class FlushExplanation extends Explanation {
    private final FlushSettings spec;
    private final List<EvaluatedTrial> worstFirst;

    FlushExplanation(NodeRun run, FlushSettings spec) {
        super(run);
        this.spec = spec;
        worstFirst = EvaluatedTrial.worstFirst(run);
    }

    private FlushReport report() {
        return requireNonNull(run.getStatus().flush());
    }

    @Override
    boolean measured() {
        return !worstFirst.isEmpty();
    }

    @Override
    public String plan() {
        FlushPlan plan = report().plan();
        String removal = "On %s this would remove %s. %d of %d Services would lose their route there."
                .formatted(node, String.join(", ", plan.removes()), plan.servicesHit(), plan.services());
        String repair = "The agent would repair after %s, which would take about %s."
                .formatted(about(report().maxOutageMillis()), about(plan.repairMillis()));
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
        String verdict = spec.acceptsServiceChange()
                ? "That outage is judged against the objective of %s.".formatted(about(report().objectiveMillis()))
                : "That is Inconclusive, unless the spec has acceptHealedBy: [ServiceChange].";
        return switch (report().prediction().heals()) {
            case WithinSyncPeriod, AtNextChange ->
                "%s Expect one of the next two changes to heal the flush. %s".formatted(seen, verdict);
            case AtFullSync, Never -> seen + " Such changes do not heal this flush.";
            case Unknown -> seen;
        };
    }

    @Override
    Evaluation evaluate() {
        EvaluatedTrial worst = worstFirst.getFirst();
        FlushTrial trial = worst.trial();
        Reason how = switch (trial.recoveredBy()) {
            case KubeProxy -> Reason.SelfHealed;
            case Agent -> Reason.RepairedByAgent;
            case Unknown -> Reason.RepairedByOther;
        };
        VerdictReason result = new VerdictReason(worst.verdict(), worst.reason(), outcome(worst));
        ConditionUpdate recovered = recovered(trial.trafficReturned(), how, recovery(trial));
        return new Evaluation(result, summary(worst), recovered, trial.outageMillis());
    }

    private String summary(EvaluatedTrial worst) {
        StringJoiner text = new StringJoiner(" ");
        Prediction predicted = report().prediction();
        Heals heals = predicted.heals();
        boolean byAgent = worst.trial().recoveredBy() == RecoveredBy.Agent;
        boolean cutShort = worst.verdict() == Verdict.Failed && byAgent && !worst.contradicts(predicted);
        // The outage's length is then only the agent's own deadline, so the finding comes first.
        if (cutShort) {
            text.add(prediction("could", "could have needed"));
            if (heals == Heals.AtNextChange || heals == Heals.Never) {
                text.add(predicted.why());
            }
        }
        text.add(outcome(worst));
        text.add(recovery(worst.trial()));
        if (!cutShort && heals != Heals.Unknown && !worst.contradicts(predicted)) {
            text.add("In a quiet hour, " + prediction("would", "would need"));
        }
        if (worst.reason() == Reason.HealedByChance && EvaluatedTrial.healedByTheClustersChurn(worst.trial())) {
            text.add("To judge such a repair against the objective, set acceptHealedBy: [ServiceChange].");
        }
        witnessed(worst.trial()).ifPresent(text::add);
        if (worstFirst.size() > 1) {
            FlushResult.Trials spread = EvaluatedTrial.spread(worstFirst);
            String range = "from " + about(spread.minMillis()) + " to " + about(spread.maxMillis());
            text.add("Over %d trials the outage ran %s, with a median of %s."
                    .formatted(spread.count(), range, about(spread.medianMillis())));
        }
        if (worstFirst.stream().anyMatch(trial -> trial.contradicts(predicted))) {
            text.add("This contradicts the prediction (%s): %s".formatted(heals, predicted.why()));
        }
        return text.toString();
    }

    private String outcome(EvaluatedTrial evaluated) {
        FlushTrial trial = evaluated.trial();
        String outage = about(trial.outageMillis());
        String objective = "the objective of " + about(report().objectiveMillis())
                + (proxy().syncPeriod() == null ? "" : " (sync period: " + proxy().syncPeriod() + ")");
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
                        .formatted(down, evaluated.starved() ? starvation() : disturbance(trial));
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
        return trial.outageMillis() <= report().objectiveMillis()
                        && trial.outageMillis() + trial.uncertainMillis() > report().objectiveMillis()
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
                proxy().describe() + " rewrote the rules "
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
        Prediction prediction = report().prediction();
        String within = requireNonNullElse(prediction.within(), "its sync period");
        String text = switch (prediction.heals()) {
            case WithinSyncPeriod -> "%s repair this within %s".formatted(verb, within);
            case AtNextChange ->
                "waits for a Service change"
                        + (prediction.within() == null ? ", however long that takes" : ", or for up to " + within);
            case AtFullSync -> needs + " up to " + within + " to repair this flush";
            case Never -> "never repairs this by itself";
            case Unknown -> "has no prediction";
        };
        return proxy().describe() + " " + text
                + (prediction.extrapolated() ? " (extrapolated from older versions)." : ".");
    }

    @Override
    public String cause() {
        String like = switch (spec.flush()) {
            case Service -> "as when one Service's rules are lost";
            case Rules -> "as when another tool flushes them";
            case Everything -> "as a firewall reload does";
            case Hooks -> "as when another tool rewrites the built-in chains";
            case Filter -> "as a bare `iptables -F` does";
        };
        FlushTrial trial = worstFirst.getFirst().trial();
        boolean neverHealed = trial.recoveryTrigger() == RecoveryTrigger.Deadline;
        String why = neverHealed
                ? "kube-proxy did not put them back. " + report().prediction().why()
                : recovery(trial);
        return "The experiment removed %s on %s, %s. %s"
                .formatted(String.join(", ", report().plan().removes()), node, like, why);
    }

    @Override
    public String blastRadius() {
        return "%d of the %d Services on %s lost their route there."
                .formatted(report().plan().servicesHit(), report().plan().services(), node);
    }

    @Override
    public @Nullable String advice(ExperimentStatus<?> status, Install install) {
        FlushTrial trial = worstFirst.getFirst().trial();
        boolean byChurn = EvaluatedTrial.healedByTheClustersChurn(trial);
        boolean healsByItself = report().prediction().heals() == Heals.WithinSyncPeriod;
        if (status.verdict() == Verdict.Passed && byChurn && !healsByItself) {
            return "This pass rests on the cluster's own Service changes, and would not hold in a quiet hour. "
                    + useTheRepair(install);
        }
        if (status.verdict() == Verdict.Inconclusive
                && byChurn
                && trial.outageMillis() > 0
                && !spec.acceptsServiceChange()) {
            return "If this cluster's Services always change this often, run it again with `--accept-healed-by ServiceChange`. Otherwise run it in a quiet hour.";
        }
        if (status.verdict() != Verdict.Failed) {
            return null;
        }
        if (trial.recoveryTrigger() == RecoveryTrigger.AutoRepair) {
            return "The automatic repair works, but takes longer than the objective. Check the node's load and the agent's CPU limit, or raise `recoverWithin`.";
        }
        return healsByItself
                ? "kube-proxy repairs this flush, but not within the objective, unless you lower its sync period. "
                        + useTheRepair(install)
                : "Do not count on kube-proxy to repair this. %s In a real incident, run `kubectl flushpoint repair %s` or restart kube-proxy there."
                        .formatted(useTheRepair(install), node);
    }

    private static String useTheRepair(Install install) {
        return install.repairsByItself()
                ? "The automatic repair is on and would have acted on a real loss, but leaves an experiment alone unless it has `testRepair: true`."
                : install.turnOnRepair();
    }

    @Override
    String proof(Install install) {
        return evaluate().verdict() == Verdict.Inconclusive
                ? command(Map.of("acceptHealedBy", "ServiceChange"))
                : install.afterRollout(command(Map.of("testRepair", "true", "acceptHealedBy", "")));
    }

    private FlushTrial longest() {
        return Collections.max(report().trials(), Comparator.comparingLong(FlushTrial::outageMillis));
    }

    @Override
    public List<Column> figures() {
        FlushTrial trial = longest();
        return List.of(
                new Column("Outage", trial.outageMillis() == 0 ? "none" : about(trial.outageMillis())),
                new Column("Objective", about(report().objectiveMillis())),
                new Column("Repaired by", trial.recoveredBy().name()));
    }

    @Override
    public List<String> overruns() {
        FlushTrial trial = longest();
        long back = trial.rulesBackMillis();
        long deadline = report().maxOutageMillis();
        List<String> sentences = new ArrayList<>();
        if (Wording.visiblyPast(Math.max(trial.outageMillis(), back), deadline)) {
            Long took = trial.repairMillis();
            String repair = took == null ? "" : "The repair took %s. ".formatted(about(took));
            String until = ", and connections failed until " + about(trial.outageMillis());
            String traffic = Wording.visiblyPast(trial.outageMillis(), back) ? until : "";
            sentences.add(
                    "On %s, the limit of %s is when the agent starts to repair, not when it has finished. %sThe rules were back after %s%s."
                            .formatted(node, about(deadline), repair, about(back), traffic));
        }
        String within = report().prediction().within();
        if (within != null && Wording.visiblyPast(back, Durations.parse(within).toMillis())) {
            String why = trial.recoveredBy() == RecoveredBy.KubeProxy
                    ? "That bound is for an idle node: a sync can start late on a busy one, and takes time itself."
                    : "kube-proxy made no repair in that time, so check its log for syncs that fail.";
            sentences.add("On %s, the rules were away for %s, though kube-proxy was predicted to repair within %s. %s"
                    .formatted(node, about(back), within, why));
        }
        return sentences;
    }

    @Override
    List<ChartMark> marks(RecordedTrial recorded) {
        List<ChartMark> marks = new ArrayList<>();
        long objective = report().objectiveMillis();
        String passes =
                "The longest outage that passes. By default it is the sync period, plus the time of a full sync, plus 1s.";
        marks.add(ChartMark.objective("back within " + about(objective), 0, objective, passes));
        Long period = syncPeriodMillis();
        if (period != null) {
            String meaning = "kube-proxy's sync period, within which it is often assumed to repair its rules.";
            marks.add(ChartMark.setting("Sync period", period, meaning));
        }
        if (recorded.number() >= report().trials().size()) {
            return marks;
        }
        FlushTrial trial = report().trials().get(recorded.number());
        long back = trial.rulesBackMillis();
        long deadline = report().maxOutageMillis();
        if (trial.recoveryTrigger() == RecoveryTrigger.Deadline && back >= deadline) {
            String meaning =
                    "The spec's maxOutage, when the agent starts to repair. The outage goes on during the repair.";
            marks.add(ChartMark.setting("Agent's deadline", deadline, meaning).lasting(back - deadline));
        }
        String meaning = "The kernel was seen to hold the rules again, and who wrote them.";
        marks.add(ChartMark.event("Rules back", trial.recoveredBy().name(), back, meaning));
        return marks;
    }
}
