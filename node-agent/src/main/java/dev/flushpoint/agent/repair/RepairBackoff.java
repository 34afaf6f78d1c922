package dev.flushpoint.agent.repair;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/** Slows the automatic repair down when something keeps removing the rules right after each repair. */
final class RepairBackoff {
    /** The backoff is reset if the rules stay in place for this long after a repair. */
    private static final Duration HELD = Duration.ofSeconds(5);

    private static final Duration FIRST = Duration.ofMillis(500);
    private static final Duration LONGEST = Duration.ofMinutes(1);

    private Duration delay = Duration.ZERO;
    private OptionalLong last = OptionalLong.empty();

    /** @param lostAt when the current loss was first seen */
    boolean allows(long lostAt, long now) {
        return !lostAgain(lostAt) || now - last.getAsLong() >= delay.toNanos();
    }

    void repaired(long lostAt, long now) {
        delay = lostAgain(lostAt) ? Collections.min(List.of(delay.multipliedBy(2), LONGEST)) : FIRST;
        last = OptionalLong.of(now);
    }

    private boolean lostAgain(long lostAt) {
        return last.isPresent() && lostAt - last.getAsLong() < HELD.toNanos();
    }
}
