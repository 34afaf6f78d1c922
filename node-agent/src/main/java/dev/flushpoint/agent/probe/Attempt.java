package dev.flushpoint.agent.probe;

import org.jspecify.annotations.Nullable;

/** One attempt in flight. Its first outcome stands. */
final class Attempt {
    final long startNanos;
    /** On the loop's waking clock, which stands still while the agent is paused. */
    final long startAwake;

    @Nullable
    Outcome outcome;

    long latencyNanos;

    Attempt(long startNanos, long startAwake) {
        this.startNanos = startNanos;
        this.startAwake = startAwake;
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
