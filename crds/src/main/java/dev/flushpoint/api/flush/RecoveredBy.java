package dev.flushpoint.api.flush;

/** Who restored the rules. */
public enum RecoveredBy {
    KubeProxy,
    Agent,
    Unknown
}
