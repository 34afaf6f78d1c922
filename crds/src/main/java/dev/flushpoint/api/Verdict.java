package dev.flushpoint.api;

/** How an experiment ended, worst first. Over several nodes or trials, the worst verdict counts. */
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
        return measured() ? Condition.Status.of(this == Passed) : Condition.Status.Unknown;
    }

    /** Whether a pipeline may go on after this verdict. */
    public boolean good() {
        return this == Passed || this == Planned;
    }

    /** Whether the run says anything about the cluster. */
    public boolean measured() {
        return this == Passed || this == Failed;
    }
}
