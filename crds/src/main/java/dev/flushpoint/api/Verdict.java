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

    /** Whether a pipeline may go on after this ending. */
    public boolean good() {
        return this == Passed || this == Planned;
    }
}
