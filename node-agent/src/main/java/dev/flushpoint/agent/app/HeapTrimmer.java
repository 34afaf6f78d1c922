package dev.flushpoint.agent.app;

import dev.flushpoint.agent.Threads;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Releases heap after reading a large cluster's rules. The serial collector shrinks only in a full collection. */
final class HeapTrimmer {
    private static final Duration INTERVAL = Duration.ofSeconds(15);

    private HeapTrimmer() {}

    /** @param probing whether probes are running, which a collection would pause */
    static void start(BooleanSupplier probing, MonotonicClock clock) {
        Threads.startCritical("heap", () -> {
            for (long trimmed = 0; ; clock.sleep(INTERVAL)) {
                if (!probing.getAsBoolean() && Runtime.getRuntime().totalMemory() > trimmed + trimmed / 8) {
                    System.gc();
                    trimmed = Runtime.getRuntime().totalMemory();
                }
            }
        });
    }
}
