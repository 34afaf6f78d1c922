package dev.flushpoint.agent.probe;

import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** The new connections through the Service that started in one stretch of time, over all paths. */
public final class WindowStats {
    private final Histogram micros = new Histogram(2);
    private long failed;

    synchronized void record(Outcome outcome, long latencyNanos) {
        if (outcome == Outcome.SUCCESS) {
            micros.recordValue(latencyNanos / 1_000);
        } else {
            failed++;
        }
    }

    public synchronized long attempts() {
        return micros.getTotalCount() + failed;
    }

    public synchronized long failed() {
        return failed;
    }

    /** Null if no attempt succeeded. */
    public synchronized @Nullable Long micros(double percentile) {
        return micros.getTotalCount() == 0 ? null : micros.getValueAtPercentile(percentile);
    }
}
