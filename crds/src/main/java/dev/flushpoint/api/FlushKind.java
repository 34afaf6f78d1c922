package dev.flushpoint.api;

/** What a RuleFlushExperiment removes. */
public enum FlushKind {
    Service,
    Rules,
    Everything,
    Hooks,
    Filter
}
