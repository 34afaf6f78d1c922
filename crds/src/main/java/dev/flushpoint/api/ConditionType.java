package dev.flushpoint.api;

/** The condition types: an experiment's, in the order in which they are set, a NodeDataplane's, and a schedule's. */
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
    Reconciled,
    ServicesReachable,
    Regressed,
    /** Present only if an experiment's fault hit pods or the CNI's agent, or if that is not known. */
    Collateral
}
