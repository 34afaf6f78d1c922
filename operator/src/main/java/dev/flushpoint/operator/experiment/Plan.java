package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the controller is to do. It stores the status, then applies the actions in order, and stops at the first error.
 *
 * @param status null if there is none to store
 * @param statusLast whether the status is stored after the actions instead
 * @param requeue when to reconcile again. Zero means: plan again now, with the results of the actions.
 */
record Plan<N>(
        @Nullable ExperimentStatus<N> status, boolean statusLast, List<Action> actions, Optional<Duration> requeue) {
    sealed interface Action {}

    /** Reads the Nodes and selects among them. */
    record SelectNodes() implements Action {}

    /** Asks the queue for slots. If a node gets one, adds the experiment's finalizer and then creates the NodeRun. */
    record CreateRuns(QueuePolicy.QueueEntry entry) implements Action {}

    /** Asks the API server for runs that a previous leader may have created without recording them. */
    record FindRuns(List<String> nodes) implements Action {}

    /** Lists the pods on these runs' nodes. */
    record ReadPods(List<NodeRun> runs) implements Action {}

    record InjectFault() implements Action {}

    record AbortRuns(List<NodeRun> runs, Reason reason) implements Action {}

    record LeaveQueue() implements Action {}

    record RemoveRunFinalizer(NodeRun run) implements Action {}

    record RemoveFinalizer() implements Action {}

    record Delete() implements Action {}

    static <N> Plan<N> thenReplan(@Nullable ExperimentStatus<N> status, List<Action> actions) {
        return new Plan<>(status, false, actions, Optional.of(Duration.ZERO));
    }

    boolean replans() {
        return requeue.filter(Duration::isZero).isPresent();
    }
}
