package dev.flushpoint.api;

/** The part of a NodeRun's spec that says what the agent is to do. Each kind of experiment has its own. */
public interface TaskSpec {
    /** False if the agent only observes. Its node then needs no opt-in, and does not count as faulted. */
    default boolean changesNode() {
        return true;
    }
}
