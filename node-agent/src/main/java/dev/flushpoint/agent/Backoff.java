package dev.flushpoint.agent;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Delays that double from the first to the longest. */
public record Backoff(Duration first, Duration longest) {

    /** No delay after no failure. */
    public Duration after(int failures) {
        return failures <= 0
                ? Duration.ZERO
                : Comparators.min(first.multipliedBy(1L << Math.min(failures - 1, 30)), longest);
    }

    /** A random part of the delay, for what many nodes may be trying at once. */
    public Duration randomAfter(int failures) {
        return Duration.ofMillis(
                ThreadLocalRandom.current().nextLong(after(failures).toMillis() + 1));
    }
}
