package dev.flushpoint.api.flush;

/** Who put the rules back. */
public enum RecoveredBy {
    KubeProxy,
    Agent,
    Unknown
}
