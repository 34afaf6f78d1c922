package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNullElse;
import static java.util.function.Predicate.not;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.Termination.Kind;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.experiment.StatusAggregator.Progress;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.kube.TtlCleanup;
import dev.flushpoint.operator.restart.NodePods;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides an experiment's next step from its state and its NodeRuns. It makes no API request itself. */
record ExperimentPlanner<S extends ExperimentSpec, N>(
        Experiment<S, N> experiment, ExperimentKind<S, N> kind, OperatorConfig config, Instant now) {
    /**
     * An unfinished experiment is polled, because no event announces a free slot. Also, if the operator's node has a
     * full conntrack table, a closed watch cannot reconnect to deliver an abort.
     */
    static final Duration POLL = Duration.ofSeconds(1);
    /** How long an experiment's reconciles may keep failing before it ends as an Error. */
    private static final Duration ERROR_TIMEOUT = Duration.ofSeconds(30);

    /**
     * What the controller has learned in one reconcile. It reads the runs first, and each action's result adds to them.
     */
    static final class Observed {
        /** The experiment's NodeRuns, by node. */
        final Map<String, NodeRun> runs = new LinkedHashMap<>();
        /** The result of {@link Plan.SelectNodes}. */
        @Nullable
        NodeSelection selection;
        /** The result of {@link Plan.CreateRuns}: why the nodes that got no run must wait. */
        @Nullable
        String queueReason;
        /** True after {@link Plan.FindRuns}. */
        boolean searched;
        /** The result of {@link Plan.InjectFault}. */
        @Nullable
        ClusterFaultState injection;

        /** The result of {@link Plan.ReadPods}, by node. Empty for a node whose pods could not be read. */
        final Map<String, Optional<NodePods>> pods = new HashMap<>();
    }

    Plan<N> plan(Observed observed) {
        return switch (ExperimentState.of(experiment, kind)) {
            case Selecting -> selecting(observed.selection);
            case Queued -> queued(observed);
            case Running -> running(observed);
            case InjectionAttempted -> report(observed, List.of());
            case Aborting -> cancel(observed, aborts(observed, stopReason().orElseThrow()));
            case Finalizing -> cleanUp(observed, revised(observed));
            case Done -> cleanUp(observed, experiment.getStatus());
        };
    }

    /**
     * Puts an error in the status. If no run is active, an experiment that was aborted or has failed for too long ends
     * as an Error. This method does not call the kind, because the kind may be what failed.
     */
    Plan<N> planFailure(ConditionUpdate error, List<NodeRun> runs) {
        boolean idle = NodeRun.allCompleted(runs);
        if (experiment.isMarkedForDeletion() && idle && experiment.hasFinalizer(Names.FINALIZER)) {
            return new Plan<>(null, false, List.of(new Plan.RemoveFinalizer()), Optional.empty());
        }
        // The first error never ends the experiment: the cache may not show a run that was created just before.
        Instant tooOld = now.minus(stopReason().isPresent() ? POLL.multipliedBy(2) : ERROR_TIMEOUT);
        Optional<Condition> earlier = experiment.getStatus().condition(ConditionType.Reconciled);
        Optional<Instant> since = earlier.map(Condition::lastTransitionTime).map(Instant::parse);
        Optional<List<NodeRun>> endWith = idle ? since.filter(tooOld::isAfter).map(_ -> runs) : Optional.empty();
        ExperimentStatus<N> status = StatusAggregator.failing(experiment, error, endWith, now);
        return new Plan<>(status, false, List.of(), Optional.empty());
    }

    /** The name depends only on the experiment and the node, so the API server rejects a second run for a node. */
    String runName(String node) {
        ObjectMeta owner = experiment.getMetadata();
        return Names.withHash(owner.getName() + "-" + node, owner.getUid() + node);
    }

    /** The NodeRun to create for a node. */
    NodeRun draft(String node) {
        NodeRun run = new NodeRun();
        String experimentName = experiment.getMetadata().getName();
        run.setMetadata(Owners.child(experiment, runName(node))
                .addToLabels(Names.NODE, Names.labelValue(node))
                .addToLabels(Names.EXPERIMENT, Names.labelValue(experimentName))
                .addToLabels(Map.of(Names.KIND, experiment.getKind(), Names.OPEN, "true"))
                .withFinalizers(Names.FINALIZER)
                .build());
        ServiceRef echo = new ServiceRef(config.namespace(), Names.ECHO_SERVICE, new IntOrString("http"));
        S spec = experiment.getSpec();
        run.setSpec(NodeRunSpec.of(node, requireNonNullElse(spec.service(), echo), spec, kind.task(spec)));
        return run;
    }

    /** A placeholder for a node that ends without getting a run. */
    private NodeRun skipped(String node, Termination ending) {
        NodeRun run = draft(node);
        run.setStatus(run.getStatus().untouched(ending, now));
        return run;
    }

    /** A placeholder for a run that was deleted by force. Creating the run again would inject a second fault. */
    private NodeRun lost(String node) {
        NodeRun run = draft(node);
        String removed = "The NodeRun for %s was removed before its result was read.".formatted(node);
        String advice = "The agent restores when its NodeRun is deleted, but that was not observed: read its log.";
        run.setStatus(run.getStatus().unobserved(Termination.of(Kind.Error, Reason.ResultLost, removed), advice, now));
        return run;
    }

    /** The selection is stored before any NodeRun is created, so that a new leader cannot select other nodes. */
    private Plan<N> selecting(@Nullable NodeSelection selection) {
        return switch (refusal().<NodeSelection>map(NodeSelection.Refused::new).orElse(selection)) {
            case null -> Plan.thenReplan(null, List.of(new Plan.SelectNodes()));
            case NodeSelection.Refused(Termination ending) ->
                store(
                        new Progress(List.of(), List.of(), List.of(skipped("", ending)), Optional.empty()),
                        PodFindings.NONE,
                        List.of());
            case NodeSelection.Picked(List<String> nodes) ->
                store(
                        new Progress(nodes, List.of(), List.of(), Optional.of("The nodes are selected.")),
                        PodFindings.NONE,
                        List.of());
        };
    }

    private Optional<Termination> refusal() {
        if (stopReason().isPresent()) {
            return stopReason().map(Termination::aborted);
        }
        if (config.diagnoseOnly()) {
            return Optional.of(Termination.of(Kind.Refused, Reason.DiagnoseOnly, Names.DIAGNOSE_ONLY));
        }
        return kind.overLimit(experiment.getSpec(), Durations.parse(config.maxFaultDuration()))
                .map(why -> Termination.of(Kind.Refused, Reason.OverLimit, why));
    }

    private Plan<N> queued(Observed observed) {
        List<String> waiting = waiting(observed);
        if (cancellation(runs(observed)).isPresent()) {
            return cancel(observed, List.of());
        }
        if (waiting.isEmpty() || observed.queueReason != null) {
            return running(observed);
        }
        ObjectMeta metadata = experiment.getMetadata();
        S spec = experiment.getSpec();
        boolean observes = kind.clusterFault().isPresent();
        boolean needsNoSlot = spec.onlyPlans() || observes;
        String created = metadata.getCreationTimestamp();
        var entry = new QueuePolicy.QueueEntry(
                metadata.getUid(), metadata.getName(), created, needsNoSlot, observes, spec.witness(), waiting);
        return Plan.thenReplan(null, List.of(new Plan.CreateRuns(entry)));
    }

    /** The attempt is stored before the injection, so that a new leader never injects a second time. */
    private Plan<N> running(Observed observed) {
        Progress progress = progress(observed);
        if (kind.clusterFault().isPresent() && faultState(observed).isEmpty() && progress.allSteady()) {
            Progress attempted = ClusterFaultState.ATTEMPTED.applyTo(progress, false, now);
            return Plan.thenReplan(compose(attempted), List.of(new Plan.InjectFault()));
        }
        return report(observed, List.of());
    }

    /**
     * Skips the waiting nodes. The aborts come before the kind evaluates anything, so its errors cannot block them. The
     * search takes a request for each waiting node, so it is made with the aborts and before the verdict, not between.
     */
    private Plan<N> cancel(Observed observed, List<Plan.Action> aborts) {
        boolean between = aborts.isEmpty() && !NodeRun.allCompleted(observed.runs.values());
        return observed.searched || between
                ? report(observed, aborts)
                : Plan.thenReplan(null, append(aborts, new Plan.FindRuns(waiting(observed))));
    }

    private Plan<N> report(Observed observed, List<Plan.Action> aborts) {
        Optional<ClusterFaultState> fault = kind.clusterFault().flatMap(_ -> faultState(observed));
        Progress progress = progress(observed);
        boolean stopped = stopReason().isPresent();
        boolean cancelled = !stopped && fault.isPresent() && fault.get().cancelled();
        Progress withFault =
                fault.map(state -> state.applyTo(progress, stopped, now)).orElse(progress);
        List<Plan.Action> actions = cancelled ? aborts(observed, Reason.AbortRequested) : aborts;
        Collateral stored = experiment.getStatus().collateral();
        List<NodeRun> unread = PodFindings.toRead(stored, progress).stream()
                .filter(run -> !observed.pods.containsKey(run.getSpec().node()))
                .toList();
        if (!unread.isEmpty()) {
            return Plan.thenReplan(null, append(actions, new Plan.ReadPods(unread)));
        }
        return store(withFault, PodFindings.of(stored, progress.runs(), observed.pods, stopped, now), actions);
    }

    private Plan<N> store(Progress progress, PodFindings pods, List<Plan.Action> actions) {
        List<Plan.Action> all = progress.queued().isEmpty() ? append(actions, new Plan.LeaveQueue()) : actions;
        return new Plan<>(
                StatusAggregator.compose(experiment, kind, progress, pods, now), false, all, Optional.of(POLL));
    }

    /** A result is final, unless a node was not known to be restored and its agent has reported since. */
    private ExperimentStatus<N> revised(Observed observed) {
        ExperimentStatus<N> old = experiment.getStatus();
        if (old.restored() || !observed.runs.keySet().containsAll(old.ordered())) {
            return old;
        }
        Progress progress = progress(observed);
        if (old.selected().isEmpty() || progress.runs().size() < old.selected().size()) {
            return old;
        }
        ExperimentStatus<N> fresh = compose(progress);
        return fresh.phase() == Phase.Completed ? fresh : old;
    }

    /** A finished experiment loses its finalizer, so that it can be deleted when the operator is gone. */
    private Plan<N> cleanUp(Observed observed, ExperimentStatus<N> status) {
        List<Plan.Action> actions = new ArrayList<>();
        observed.runs.values().stream()
                .filter(run -> run.hasFinalizer(Names.FINALIZER) && !run.labelledOpen())
                .forEach(run -> actions.add(new Plan.RemoveRunFinalizer(run)));
        if (experiment.hasFinalizer(Names.FINALIZER)) {
            actions.add(new Plan.RemoveFinalizer());
        }
        // Deleting the experiment would free an unrestored node's slot, which only a person may decide.
        Optional<Instant> expiry = TtlCleanup.expiry(experiment.getSpec().ttlAfterFinished(), status.conditions())
                .filter(_ -> status.restored() && !experiment.isMarkedForDeletion() && !awaitsSchedule());
        expiry.filter(end -> !now.isBefore(end)).ifPresent(_ -> actions.add(new Plan.Delete()));
        // A stored error may have come from one of these actions, so it is cleared only after they succeed.
        boolean failedBefore =
                experiment.getStatus().condition(ConditionType.Reconciled).isPresent();
        long generation = experiment.getMetadata().getGeneration();
        Optional<Duration> untilExpiry = expiry.filter(now::isBefore).map(now::until);
        return new Plan<>(StatusAggregator.observed(status, generation), failedBefore, actions, untilExpiry);
    }

    /** Whether a schedule has yet to store the result. An experiment that was orphaned has none that would. */
    private boolean awaitsSchedule() {
        ObjectMeta metadata = experiment.getMetadata();
        return metadata.getAnnotations().containsKey(Names.UNRECORDED)
                && !metadata.getOwnerReferences().isEmpty();
    }

    private static List<Plan.Action> aborts(Observed observed, Reason reason) {
        List<NodeRun> active = observed.runs.values().stream()
                .filter(run -> run.getStatus().phase() != Phase.Completed)
                .filter(run -> run.requestedEnding().isEmpty())
                .toList();
        return active.isEmpty() ? List.of() : List.of(new Plan.AbortRuns(active, reason));
    }

    /** The runs that exist, and a placeholder for each one that was created and has disappeared. */
    private List<NodeRun> runs(Observed observed) {
        List<String> ordered = experiment.getStatus().ordered();
        Stream<String> lost = ordered.stream().filter(node -> !observed.runs.containsKey(node));
        return Stream.concat(observed.runs.values().stream(), lost.map(this::lost))
                .toList();
    }

    /** The selected nodes that have never had a run. */
    private List<String> waiting(Observed observed) {
        List<String> waiting = new ArrayList<>(experiment.getStatus().selected());
        waiting.removeAll(Set.copyOf(experiment.getStatus().ordered()));
        waiting.removeAll(observed.runs.keySet());
        return waiting;
    }

    private Progress progress(Observed observed) {
        List<String> selected = experiment.getStatus().selected();
        List<String> waiting = waiting(observed);
        List<NodeRun> runs = new ArrayList<>(runs(observed));
        Optional<Termination> cancellation = cancellation(runs);
        cancellation.ifPresent(ending -> waiting.forEach(node -> runs.add(skipped(node, ending))));
        List<String> ordered =
                selected.stream().filter(not(Set.copyOf(waiting)::contains)).toList();
        String queued = runs.size() < selected.size() ? observed.queueReason : null;
        return new Progress(selected, ordered, runs, Optional.ofNullable(queued));
    }

    /** Why no more runs may start: an abort, a deadline, an Error on another node, or a guard Service that is down. */
    private Optional<Termination> cancellation(List<NodeRun> runs) {
        if (stopReason().isPresent()) {
            return stopReason().map(Termination::aborted);
        }

        for (NodeRun run : runs) {
            String node = run.getSpec().node();
            Termination ending = run.getStatus().ending();
            if (ending != null && ending.kind() == Kind.Error) {
                return notStarted(Reason.EarlierError, "the run on " + node + " ended in an Error");
            }
            if (ending != null && ending.reason().equals(Reason.GuardDown.name())) {
                return notStarted(Reason.GuardDown, "a guard Service went down during the run on " + node);
            }
        }
        return runs.stream().allMatch(run -> run.getStatus().settled()) ? lateStart(runs) : Optional.empty();
    }

    /**
     * A scheduled experiment that waited for a node or for the operator must not start at some other time of day. Each
     * later node may wait as long after the run before it as the first could.
     */
    private Optional<Termination> lateStart(List<NodeRun> ended) {
        String startBy = experiment.getMetadata().getAnnotations().get(Names.START_BY);
        String message;
        try {
            if (startBy == null) {
                return Optional.empty();
            }
            Instant created = Instant.parse(experiment.getMetadata().getCreationTimestamp());
            Instant deadline = ended.stream()
                    .flatMap(run -> run.getStatus().condition(ConditionType.Restored).stream())
                    .map(restored -> Instant.parse(restored.lastTransitionTime()))
                    .reduce(created, BinaryOperator.maxBy(Comparator.naturalOrder()))
                    .plus(created.until(Instant.parse(startBy)));
            if (!now.isAfter(deadline)) {
                return Optional.empty();
            }
            message =
                    "It had to start by %s, and until then its nodes were busy or the operator was away. To wait longer, raise its schedule's startingDeadline."
                            .formatted(deadline);
        } catch (DateTimeParseException e) {
            message = "The annotation %s is not a time: write it like 2026-01-31T03:27:00Z.".formatted(Names.START_BY);
        }
        return Optional.of(Termination.of(Kind.Refused, Reason.DeadlinePassed, message));
    }

    private static Optional<Termination> notStarted(Reason reason, String why) {
        return Optional.of(Termination.of(Kind.Aborted, reason, "Not started, because " + why + "."));
    }

    private Optional<ClusterFaultState> faultState(Observed observed) {
        return Optional.ofNullable(observed.injection)
                .or(() -> ClusterFaultState.of(experiment.getStatus(), runs(observed)));
    }

    private Optional<Reason> stopReason() {
        return ExperimentState.stopReason(experiment);
    }

    private ExperimentStatus<N> compose(Progress progress) {
        PodFindings stored = new PodFindings(experiment.getStatus().collateral(), Map.of(), false);
        return StatusAggregator.compose(experiment, kind, progress, stored, now);
    }

    private static List<Plan.Action> append(List<Plan.Action> actions, Plan.Action last) {
        return Stream.concat(actions.stream(), Stream.of(last)).toList();
    }
}
