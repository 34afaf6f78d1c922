package dev.flushpoint.api;

/** How an experiment ended. The worst comes first, and over several nodes or trials it decides. */
public enum Verdict {
    Error,
    Failed,
    Aborted,
    Refused,
    Inconclusive,
    Passed,
    Planned;

    /** The status of the ObjectiveMet condition after a measurement with this verdict. */
    public Condition.Status objectiveMet() {
        return this == Passed || this == Failed ? Condition.Status.of(this == Passed) : Condition.Status.Unknown;
    }

    /** Whether a pipeline may go on after this ending. */
    public boolean good() {
        return this == Passed || this == Planned;
    }
}
