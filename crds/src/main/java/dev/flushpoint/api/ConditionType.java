package dev.flushpoint.api;

/** The conditions of an experiment, in the order of its story, and then those of a NodeDataplane. */
public enum ConditionType {
    Accepted,
    SteadyState,
    Injected,
    Recovered,
    ObjectiveMet,
    Restored,
    Complete,
    Ready,
    Stalled,
    RulesInSync,
    RulesStable,
    ProxyHealthy,
    ConntrackHealthy,
    /** Present, and False, only while the operator fails to work on the object. */
    Reconciled
}
