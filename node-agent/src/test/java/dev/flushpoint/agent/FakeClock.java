package dev.flushpoint.agent;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;

/** A clock that moves only when something sleeps. */
public final class FakeClock implements MonotonicClock {
    private long now = 1_000_000_000_000L;

    @Override
    public synchronized long now() {
        return now;
    }

    @Override
    public synchronized void sleep(Duration duration) {
        now += Math.max(0, duration.toNanos());
    }
}
