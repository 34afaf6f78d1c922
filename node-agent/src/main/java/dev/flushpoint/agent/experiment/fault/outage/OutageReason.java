package dev.flushpoint.agent.experiment.fault.outage;

/** The refusals that only an outage has. */
enum OutageReason {
    NoXtablesLock
}
