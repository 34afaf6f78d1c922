package dev.flushpoint.dataplane.linux;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A clock in nanoseconds that never goes back, with sleeping and polling. Tests supply a fake. */
public interface MonotonicClock {
    /** The kernel's clock. Every process on a node shares it, which the journal's deadline relies on. */
    MonotonicClock SYSTEM = new MonotonicClock() {
        @Override
        public long now() {
            return System.nanoTime();
        }

        @Override
        public void sleep(Duration duration) {
            for (long end = now() + duration.toNanos(); end - now() > 0; ) {
                LockSupport.parkNanos(end - now());
            }
        }
    };

    long now();

    void sleep(Duration duration);

    default Duration since(long time) {
        return Duration.ofNanos(now() - time);
    }

    default boolean elapsed(Duration duration, long since) {
        return since(since).compareTo(duration) >= 0;
    }

    /** Polls at least once, and returns whether the condition came true in time. A slow one is polled less often. */
    default boolean until(Duration timeout, BooleanSupplier condition) {
        for (long start = now(); ; ) {
            long asked = now();
            if (condition.getAsBoolean()) {
                return true;
            }
            if (elapsed(timeout, start)) {
                return false;
            }
            sleep(since(asked).multipliedBy(2).plusMillis(50));
        }
    }
}
