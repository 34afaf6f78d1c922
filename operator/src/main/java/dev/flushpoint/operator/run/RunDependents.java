package dev.flushpoint.operator.run;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;

/** Objects that one kind's NodeRuns need while they inject a fault. Implementations are found through CDI. */
public interface RunDependents {
    /** Creates, changes or deletes the objects to match the run's status. Does nothing for a run of another kind. */
    void sync(NodeRun run);

    /** The reason with which a run ends if the API server denies one of the objects. */
    Reason deniedReason();

    /** Names one of the objects in a message, such as "a ConfigMap". */
    String description();
}
