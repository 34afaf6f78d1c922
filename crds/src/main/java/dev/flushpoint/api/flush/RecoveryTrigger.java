package dev.flushpoint.api.flush;

/** What made them do it. */
public enum RecoveryTrigger {
    Canary,
    PeriodicSync,
    ServiceChange,
    Restart,
    Deadline,
    Abort,
    AutoRepair,
    Unknown
}
