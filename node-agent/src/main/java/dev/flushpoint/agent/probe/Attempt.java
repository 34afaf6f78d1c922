package dev.flushpoint.agent.probe;

import org.jspecify.annotations.Nullable;

/** One attempt in flight. Only its first outcome is kept. */
final class Attempt {
    final long startNanos;
    /** The start on the loop's clock that excludes pauses of the agent. */
    final long startActiveNanos;

    @Nullable
    Outcome outcome;

    long latencyNanos;

    Attempt(long startNanos, long startActiveNanos) {
        this.startNanos = startNanos;
        this.startActiveNanos = startActiveNanos;
    }

    void end(Outcome reached) {
        end(reached, System.nanoTime());
    }

    void end(Outcome reached, long atNanos) {
        if (outcome == null) {
            outcome = reached;
            latencyNanos = atNanos - startNanos;
        }
    }
}
