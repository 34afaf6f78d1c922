package dev.flushpoint.api.flush;

/** What a RuleFlushExperiment removes. */
public enum FlushKind {
    Service,
    Rules,
    Everything,
    Hooks,
    Filter
}
