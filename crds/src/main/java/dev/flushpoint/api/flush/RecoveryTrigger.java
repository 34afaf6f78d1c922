package dev.flushpoint.api.flush;

/** What triggered the restore of the rules. */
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
