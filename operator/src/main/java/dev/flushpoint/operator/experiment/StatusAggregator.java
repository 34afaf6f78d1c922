package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.NodeVerdict;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Builds an experiment's status from its runs. {@link ExperimentKind#conclude} may add to a finished status. */
record StatusAggregator(Progress progress, List<NodeOutcome> outcomes, PodFindings pods) {
    static final int NODES_SHOWN = 20;
    private static final String AWAITING_KUBELET = "The fault has ended. Waiting for kubelet to report any restarts.";
    private static final List<ConditionType> STEPS = List.of(
            ConditionType.Accepted,
            ConditionType.SteadyState,
            ConditionType.Injected,
            ConditionType.Recovered,
            ConditionType.ObjectiveMet,
            ConditionType.Restored);

    /**
     * The progress of an experiment's nodes.
     *
     * @param ordered the nodes that have been given a NodeRun
     * @param runs the NodeRuns, and a placeholder for each node that ended without one
     * @param queued why nodes still wait, if any do
     */
    record Progress(List<String> selected, List<String> ordered, List<NodeRun> runs, Optional<String> queued) {
        /** True if every selected node has a run whose baseline probes succeeded. */
        boolean allSteady() {
            return runs.size() == selected.size()
                    && runs.stream()
                            .allMatch(run -> Condition.holds(run.getStatus().conditions(), ConditionType.SteadyState));
        }
    }

    static <N> ExperimentStatus<N> compose(
            Experiment<?, N> experiment, ExperimentKind<?, N> kind, Progress progress, PodFindings pods, Instant now) {
        List<NodeOutcome> outcomes = progress.runs().stream()
                .map(run -> NodeOutcome.of(run, pods.naming(run.getSpec().node())))
                .sorted(NodeOutcome.WORST_FIRST)
                .toList();
        StatusAggregator aggregator = new StatusAggregator(progress, outcomes, pods);
        long generation = experiment.getMetadata().getGeneration();
        Verdict verdict = aggregator.complete() ? outcomes.getFirst().verdict() : null;
        String summary = aggregator.summary() + aggregator.collateralNote();
        Reason unfinished = outcomes.isEmpty() ? Reason.Queued : Reason.InProgress;
        String reason = verdict != null ? verdict.name() : unfinished.name();
        Stream<ConditionUpdate> steps = Stream.concat(
                STEPS.stream().flatMap(type -> aggregator.step(type).stream()).map(aggregator::withCollateral),
                aggregator.collateral().stream());
        List<Condition> conditions = Stream.concat(steps, ConditionUpdate.outcome(verdict, reason, summary))
                .map(condition -> condition.after(experiment.getStatus().conditions(), generation, now))
                .toList();
        List<NodeOutcome> shown = outcomes.stream()
                .filter(outcome -> progress.ordered().contains(outcome.node()))
                .limit(NODES_SHOWN)
                .toList();
        List<N> nodes = shown.stream()
                .map(outcome -> {
                    N result = kind.result(outcome.run(), outcome.verdict());
                    List<String> atRisk = pods.atRisk().get(outcome.node());
                    return atRisk == null ? result : kind.withPodsAtRisk(result, atRisk);
                })
                .toList();
        Phase phase = aggregator.phase();
        return ExperimentStatus.<N>unseen()
                .withResult(generation, phase, verdict, summary, conditions)
                .withNodes(progress.selected(), progress.ordered(), nodes)
                .withOtherVerdicts(aggregator.verdictsBeyond(shown))
                .withCollateral(pods.collateral());
    }

    private Optional<ConditionUpdate> collateral() {
        return Optional.ofNullable(pods.collateral()).flatMap(Collateral::condition);
    }

    private String collateralNote() {
        return collateral().map(hit -> " " + hit.message()).orElse("");
    }

    /** That traffic has returned is half of the truth if pods were restarted meanwhile. */
    private ConditionUpdate withCollateral(ConditionUpdate step) {
        return step.type() == ConditionType.Recovered
                ? new ConditionUpdate(step.type(), step.status(), step.reason(), step.message() + collateralNote())
                : step;
    }

    /** An experiment that was refused before its nodes were picked has one outcome, which is no node's. */
    private List<NodeVerdict> verdictsBeyond(List<NodeOutcome> shown) {
        Set<String> others = new HashSet<>(progress.selected());
        shown.forEach(outcome -> others.remove(outcome.node()));
        return outcomes.stream()
                .filter(outcome -> outcome.verdict() != null && others.contains(outcome.node()))
                .map(outcome -> new NodeVerdict(outcome.node(), outcome.verdict()))
                .toList();
    }

    /** Marks a finished status as current and clears its error. Only spec.abort can have changed, to no effect. */
    static <N> ExperimentStatus<N> observed(ExperimentStatus<N> status, long generation) {
        List<Condition> conditions = Condition.without(status.conditions(), ConditionType.Reconciled).stream()
                .map(old -> new Condition(
                        old.type(), old.status(), old.reason(), old.message(), generation, old.lastTransitionTime()))
                .toList();
        return status.withResult(generation, status.phase(), status.verdict(), status.summary(), conditions);
    }

    /**
     * Adds an operator error to the stored status.
     *
     * @param endWith the experiment's runs, all completed, if the error ends the experiment
     */
    static <N> ExperimentStatus<N> failing(
            Experiment<?, N> experiment, ConditionUpdate error, Optional<List<NodeRun>> endWith, Instant now) {
        ExperimentStatus<N> old = experiment.getStatus();
        long generation = experiment.getMetadata().getGeneration();
        List<ConditionUpdate> updates = new ArrayList<>(List.of(error));
        Verdict verdict = old.verdict();
        String summary = old.summary();
        if (verdict == null && endWith.isPresent()) {
            List<NodeRun> runs = endWith.get();
            boolean clean = runs.size() >= old.ordered().size()
                    && runs.stream().allMatch(run -> run.getStatus().settled());
            Reason reason = !clean ? Reason.OperatorFailed : runs.isEmpty() ? Reason.NothingTouched : Reason.Verified;
            String nodes = !clean
                    ? "A node is not known to be clean: see its NodeRun."
                    : runs.isEmpty() ? "Nothing was touched." : "The nodes are clean.";
            verdict = Verdict.Error;
            summary = error.message() + " " + nodes;
            updates.add(
                    new ConditionUpdate(ConditionType.Restored, clean ? Status.True : Status.Unknown, reason, nodes));
            updates.addAll(
                    ConditionUpdate.outcome(verdict, verdict.name(), summary).toList());
        } else if (verdict == null) {
            summary = error.message() + " It keeps trying.";
            updates.addAll(
                    ConditionUpdate.outcome(null, error.reason(), summary).toList());
        }
        List<Condition> conditions = old.conditions();
        for (ConditionUpdate condition : updates) {
            conditions = Condition.with(conditions, condition, generation, now);
        }
        Phase phase = verdict != null ? Phase.Completed : requireNonNullElse(old.phase(), Phase.Pending);
        return old.withResult(generation, phase, verdict, summary, conditions);
    }

    private boolean complete() {
        return progress.queued().isEmpty()
                && !pods.pending()
                && outcomes.stream().allMatch(outcome -> outcome.verdict() != null);
    }

    private Phase phase() {
        List<Phase> phases =
                progress.runs().stream().map(run -> run.getStatus().phase()).toList();
        if (complete()) {
            return Phase.Completed;
        }
        if (phases.contains(Phase.Restoring) && !phases.contains(Phase.Running)) {
            return Phase.Restoring;
        }
        return phases.stream().allMatch(Phase.Pending::equals) ? Phase.Pending : Phase.Running;
    }

    private String summary() {
        List<NodeOutcome> running =
                outcomes.stream().filter(outcome -> outcome.verdict() == null).toList();
        int done = outcomes.size() - running.size();
        if (!complete()) {
            String now = running.isEmpty()
                    ? progress.queued().map("Queued. "::concat).orElse(AWAITING_KUBELET)
                    : running.getFirst().summary();
            int selected = progress.selected().size();
            return selected > 1 ? "%d of %d nodes are done. %s".formatted(done, selected, now) : now;
        }
        NodeOutcome worst = outcomes.getFirst();
        if (outcomes.size() == 1) {
            return worst.summary();
        }
        Map<Verdict, Integer> counts = new TreeMap<>();
        outcomes.forEach(outcome -> counts.merge(requireNonNull(outcome.verdict()), 1, Integer::sum));
        StringJoiner tally = new StringJoiner(", ");
        counts.forEach((verdict, count) -> tally.add(count + " " + verdict));
        return "%d nodes: %s. The worst is %s. %s".formatted(done, tally, worst.node(), worst.summary());
    }

    /** The worst node decides, except that one injection anywhere makes Injected true. */
    private Optional<ConditionUpdate> step(ConditionType type) {
        Comparator<NodeOutcome> worstFirst = Comparator.comparing(
                outcome -> outcome.condition(type).orElseThrow().status());
        Optional<ConditionUpdate> chosen = outcomes.stream()
                .filter(outcome -> outcome.condition(type).isPresent())
                .min(type == ConditionType.Injected ? worstFirst.reversed() : worstFirst)
                .map(outcome ->
                        prefixedWithNode(outcome, outcome.condition(type).orElseThrow()));
        if (type == ConditionType.Accepted && chosen.isEmpty()) {
            return Optional.of(new ConditionUpdate(
                    type, Status.Unknown, outcomes.isEmpty() ? Reason.Queued : Reason.WaitingForAgent, summary()));
        }
        if (type.compareTo(ConditionType.Injected) > 0
                && chosen.filter(condition -> condition.status() == Status.True).isPresent()) {
            if (!complete()) {
                String awaited = pods.pending() ? AWAITING_KUBELET : "More nodes or trials are to come.";
                return Optional.of(new ConditionUpdate(type, Status.Unknown, Reason.InProgress, awaited));
            }
            return outcomes.stream()
                    .filter(outcome -> outcome.failedToReport(type))
                    .findFirst()
                    .map(outcome -> prefixedWithNode(outcome, outcome.unreported(type)))
                    .or(() -> chosen);
        }
        return chosen;
    }

    /** Names the node in a condition's message, unless every node reports the same. */
    private ConditionUpdate prefixedWithNode(NodeOutcome outcome, ConditionUpdate own) {
        boolean shared =
                outcomes.stream().allMatch(each -> each.condition(own.type()).equals(Optional.of(own)));
        String prefix =
                shared || outcomes.size() == 1 || own.message().contains(outcome.node()) ? "" : outcome.node() + ": ";
        return new ConditionUpdate(own.type(), own.status(), own.reason(), prefix + own.message());
    }
}
