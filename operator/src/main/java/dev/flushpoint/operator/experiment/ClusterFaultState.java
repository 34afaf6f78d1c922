package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.kube.Reconciles;
import java.time.Instant;
import java.util.Collection;
import java.util.Optional;
import java.util.stream.Stream;

/** Where a shared fault stands. The experiment's own Injected condition is the record, which the observers cannot know. */
record ClusterFaultState(Optional<ConditionUpdate> injected) {
    /** Stored before the attempt, so that a new leader never makes a second one. */
    static final ClusterFaultState ATTEMPTED = new ClusterFaultState(Optional.of(new ConditionUpdate(
            ConditionType.Injected,
            Condition.Status.Unknown,
            Reason.InProgress,
            "The operator has begun to inject the fault.")));

    static ClusterFaultState of(ExperimentStatus<?> status, Collection<NodeRun> runs) {
        return new ClusterFaultState(status.condition(ConditionType.Injected)
                .map(stored ->
                        new ConditionUpdate(ConditionType.Injected, stored.status(), stored.reason(), stored.message()))
                .or(() -> runs.stream()
                        .flatMap(run -> Stream.ofNullable(run.getStatus().ending()))
                        .filter(ending -> ending.kind() != Termination.Kind.Planned)
                        .findFirst()
                        .map(ending -> new ConditionUpdate(
                                ConditionType.Injected, Condition.Status.False, ending.reason(), ending.message()))));
    }

    boolean due(Progress progress) {
        return injected.isEmpty()
                && progress.runs().size() == progress.selected().size()
                && progress.runs().stream()
                        .allMatch(run -> Condition.holds(run.getStatus().conditions(), ConditionType.SteadyState));
    }

    /** The injection threw, so the fault may or may not have happened. */
    static ClusterFaultState failed(RuntimeException error) {
        return new ClusterFaultState(Optional.of(new ConditionUpdate(
                ConditionType.Injected,
                Condition.Status.Unknown,
                Reason.OperatorFailed,
                "The injection failed, and may or may not have taken effect: %s."
                        .formatted(Reconciles.describe(error)))));
    }

    /** Whether there is nothing for the observers to wait for. */
    boolean calledOff() {
        return injected.filter(condition -> condition.status() == Condition.Status.False
                        || condition.reason().equals(Reason.OperatorFailed.name()))
                .isPresent();
    }

    /** The runs as the experiment tells them. */
    Progress retell(Progress progress, boolean stopped, Instant now) {
        return injected.map(condition -> new Progress(
                        progress.selected(),
                        progress.ordered(),
                        progress.runs().stream()
                                .map(run -> retell(run, condition, stopped, now))
                                .toList(),
                        progress.queued()))
                .orElse(progress);
    }

    private NodeRun retell(NodeRun run, ConditionUpdate condition, boolean stopped, Instant now) {
        NodeRunStatus status = run.getStatus().with(condition, now);
        Termination ending = status.ending();
        boolean refused = condition.status() == Condition.Status.False;
        if (calledOff() && !stopped && ending != null && ending.reason().equals(Reason.AbortRequested.name())) {
            status = status.with(new Termination(
                    refused ? Termination.Kind.Refused : Termination.Kind.Error, condition.reason(), condition.message()));
        }
        if (!refused && status.settled()) {
            status = status.with(
                    new ConditionUpdate(
                            ConditionType.Restored,
                            Condition.Status.True,
                            Reason.Verified,
                            "The nodes only observed, so there is nothing to undo."),
                    now);
        }
        NodeRun told = new NodeRun();
        told.setMetadata(run.getMetadata());
        told.setSpec(run.getSpec());
        told.setStatus(status);
        return told;
    }
}
