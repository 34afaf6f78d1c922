package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.rules.Difference;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The agent's side of one kind of experiment. Annotate an implementation with {@code @AutoService}: kinds are found
 * through ServiceLoader, because the dead man's switch runs without CDI.
 */
public interface FaultKind {
    /** The part of a NodeRun's spec that selects this kind. */
    Class<? extends TaskSpec> specType();

    /**
     * The paths to probe.
     *
     * @param nodePortAddresses gives the addresses at which a node's NodePorts are open
     */
    default List<ProbePath> paths(
            NodeRunSpec spec, ServiceChangeTracker services, Function<String, List<InetAddress>> nodePortAddresses) {
        return services.paths(nodePortAddresses.apply(spec.node()));
    }

    /**
     * Runs this kind's own checks, and does not change the node.
     *
     * @throws Refusal if a check fails
     */
    Task preflight(FaultContext context);

    /** What this kind writes to the journal, if it changes the node. Its {@code @JsonTypeName} must never change. */
    default Optional<Class<? extends UndoRecord>> undoType() {
        return Optional.empty();
    }

    /** What to undo when the journal is unreadable. The undo must be harmless if this kind's fault is not in place. */
    default Optional<UndoRecord> undoWithoutJournal() {
        return Optional.empty();
    }

    /** Whether the run's fault can cause this drift. Any other drift is a real incident. */
    default boolean explains(NodeRunSpec spec, Incident.Cause cause, Difference difference) {
        return false;
    }

    /** Whether the automatic repair may act on the run's fault. */
    default boolean testsRepair(NodeRunSpec spec) {
        return false;
    }
}
