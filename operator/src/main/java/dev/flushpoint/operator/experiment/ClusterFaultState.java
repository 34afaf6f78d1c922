package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.experiment.StatusAggregator.Progress;
import dev.flushpoint.operator.kube.ReconcileRunner;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The state of a {@link ExperimentKind.ClusterFault}. The operator injects this fault, so its state is stored in the
 * experiment's Injected condition and not in the NodeRuns.
 */
record ClusterFaultState(Status status, String reason, String message) {
    static final ClusterFaultState ATTEMPTED = new ClusterFaultState(
            Status.Unknown, Reason.InProgress.name(), "The operator has begun to inject the fault.");

    /** Empty if the fault may still be injected. A run that ends before the injection cancels the fault. */
    static Optional<ClusterFaultState> of(ExperimentStatus<?> status, List<NodeRun> runs) {
        return status.condition(ConditionType.Injected)
                .map(stored -> new ClusterFaultState(stored.status(), stored.reason(), stored.message()))
                .or(() -> runs.stream()
                        .flatMap(run -> Stream.ofNullable(run.getStatus().ending()))
                        .filter(ending -> ending.kind() != Termination.Kind.Planned)
                        .findFirst()
                        .map(ending -> new ClusterFaultState(Status.False, ending.reason(), ending.message())));
    }

    static boolean attempted(ExperimentStatus<?> status) {
        var injected = status.condition(ConditionType.Injected);
        return injected.isPresent() && injected.get().reason().equals(ATTEMPTED.reason);
    }

    /** Runs an injection. If it throws, the fault may or may not have happened. */
    static ClusterFaultState after(Supplier<ConditionUpdate> injection) {
        try {
            ConditionUpdate injected = injection.get();
            return new ClusterFaultState(injected.status(), injected.reason(), injected.message());
        } catch (RuntimeException e) {
            String message =
                    "The injection failed, and may or may not have taken effect: " + ReconcileRunner.describe(e);
            return new ClusterFaultState(Status.Unknown, Reason.OperatorFailed.name(), message + ".");
        }
    }

    /** True if the observing nodes have no fault to wait for. */
    boolean cancelled() {
        return status == Status.False || reason.equals(Reason.OperatorFailed.name());
    }

    /** Adds this state to in-memory copies of the runs, so that they can be evaluated like those of any other kind. */
    Progress applyTo(Progress progress, boolean stopped, Instant now) {
        List<NodeRun> runs =
                progress.runs().stream().map(run -> applyTo(run, stopped, now)).toList();
        return new Progress(progress.selected(), progress.ordered(), runs, progress.queued());
    }

    private NodeRun applyTo(NodeRun run, boolean stopped, Instant now) {
        NodeRunStatus next =
                run.getStatus().with(new ConditionUpdate(ConditionType.Injected, status, reason, message), now);
        Termination ending = next.ending();
        boolean refused = status == Status.False;
        if (cancelled() && !stopped && ending != null && ending.reason().equals(Reason.AbortRequested.name())) {
            next = next.with(
                    new Termination(refused ? Termination.Kind.Refused : Termination.Kind.Error, reason, message));
        }
        if (!refused && next.settled()) {
            String observed = "The nodes only observed, so there is nothing to undo.";
            next = next.with(new ConditionUpdate(ConditionType.Restored, Status.True, Reason.Verified, observed), now);
        }
        NodeRun copy = new NodeRun();
        copy.setMetadata(run.getMetadata());
        copy.setSpec(run.getSpec());
        copy.setStatus(next);
        return copy;
    }
}
