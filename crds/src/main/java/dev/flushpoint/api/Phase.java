package dev.flushpoint.api;

/** How far an experiment or a NodeRun has come. */
public enum Phase {
    Pending,
    Running,
    Restoring,
    Completed
}
