package dev.flushpoint.agent.probe;

import java.time.Duration;

/** The stretches of time in which one path was not probed, from a given moment on. */
final class ProbeGaps {
    /** An attempt that starts up to this late is jitter, and no gap. */
    private static final long JITTER_NANOS = Duration.ofMillis(30).toNanos();

    private final long interval;
    private final long from;
    private long last;
    private long longest;
    private long total;

    ProbeGaps(long intervalNanos, long fromNanos) {
        interval = intervalNanos;
        from = fromNanos;
        last = fromNanos;
    }

    /** Takes the start of each attempt in order, and last the time at which probing ended. */
    void probedAt(long nanoTime) {
        long gap = nanoTime - last - interval;
        if (gap > JITTER_NANOS) {
            longest = Math.max(longest, gap);
            total += gap;
        }
        last = nanoTime - last > 0 ? nanoTime : last;
    }

    long longestMillis() {
        return longest / 1_000_000;
    }

    int probedPercent() {
        return last == from ? 0 : (int) (100 - total * 100 / (last - from));
    }
}
