package dev.flushpoint.agent.repair;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;

/** Keeps the repair from fighting, at full speed, something that removes the rules as fast as they come back. */
final class RepairBackoff {
    /** A repair that has held for this long was not fought. */
    private static final Duration HELD = Duration.ofSeconds(5);

    private static final Duration FIRST = Duration.ofMillis(500);
    private static final Duration LONGEST = Duration.ofMinutes(1);

    private Duration rest = Duration.ZERO;
    private OptionalLong last = OptionalLong.empty();

    /** @param lostAt when the rules that are missing now went */
    boolean allows(long lostAt, long now) {
        return !fought(lostAt) || now - last.getAsLong() >= rest.toNanos();
    }

    void repaired(long lostAt, long now) {
        rest = fought(lostAt) ? Collections.min(List.of(rest.multipliedBy(2), LONGEST)) : FIRST;
        last = OptionalLong.of(now);
    }

    private boolean fought(long lostAt) {
        return last.isPresent() && lostAt - last.getAsLong() < HELD.toNanos();
    }
}
