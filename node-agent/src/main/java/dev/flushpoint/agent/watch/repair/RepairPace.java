package dev.flushpoint.agent.watch.repair;

import dev.flushpoint.agent.Backoff;
import java.time.Duration;

/** Slows the automatic repair down when something keeps removing the rules right after each repair. */
final class RepairPace {
    /** The delay starts again from the first if the rules stay in place for this long after a repair. */
    private static final Duration HELD = Duration.ofSeconds(5);

    private static final Backoff DELAYS = new Backoff(Duration.ofMillis(500), Duration.ofMinutes(1));

    private int inARow;
    private long last;

    /** @param lostAt when the current loss was first seen */
    synchronized Duration delay(long lostAt, long now) {
        return lostAgain(lostAt)
                ? Duration.ofNanos(Math.max(0, last + DELAYS.after(inARow).toNanos() - now))
                : Duration.ZERO;
    }

    synchronized void repaired(long lostAt, long now) {
        inARow = lostAgain(lostAt) ? inARow + 1 : 1;
        last = now;
    }

    /** Whether a repair has been tried since the loss. */
    synchronized boolean tried(long lostAt) {
        return inARow > 0 && last - lostAt >= 0;
    }

    private boolean lostAgain(long lostAt) {
        return inARow > 0 && lostAt - last < HELD.toNanos();
    }
}
