package dev.flushpoint.agent.app;

import dev.flushpoint.agent.Threads;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Gives back the heap that a reading of a large cluster's rules has grown. The serial collector shrinks it only in a full collection. */
final class HeapTrimmer {
    private static final Duration REST = Duration.ofSeconds(15);

    private HeapTrimmer() {}

    /** @param probing a collection would pause the probes */
    static void start(BooleanSupplier probing, MonotonicClock clock) {
        Threads.vital("heap", () -> {
            for (long trimmed = 0; ; clock.sleep(REST)) {
                if (!probing.getAsBoolean() && Runtime.getRuntime().totalMemory() > trimmed + trimmed / 8) {
                    System.gc();
                    trimmed = Runtime.getRuntime().totalMemory();
                }
            }
        });
    }
}
