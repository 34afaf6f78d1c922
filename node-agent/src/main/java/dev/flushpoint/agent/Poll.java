package dev.flushpoint.agent;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waiting, by the monotonic clock. */
public final class Poll {
    private static final Duration SHORTEST_REST = Duration.ofMillis(50);

    private Poll() {}

    /** Whether the condition came true in time. It is asked at least once, and less often the more it costs. */
    public static boolean until(Duration patience, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (true) {
            long asked = System.nanoTime();
            if (condition.getAsBoolean()) {
                return true;
            }
            if (since(start).compareTo(patience) >= 0) {
                return false;
            }
            sleep(SHORTEST_REST.plus(since(asked).multipliedBy(2)));
        }
    }

    public static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }

    public static void sleep(Duration duration) {
        long end = System.nanoTime() + duration.toNanos();
        while (end - System.nanoTime() > 0) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }
}
