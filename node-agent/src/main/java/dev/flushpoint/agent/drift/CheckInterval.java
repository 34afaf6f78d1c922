package dev.flushpoint.agent.drift;

import java.time.Duration;

/** When to read the kernel next. A reading costs seconds on a large cluster, so every rest grows with that cost. */
final class CheckInterval {
    private static final int LONGEST_ALARM_REST = 32;

    private long lastEnd;
    private long cost;
    private int falseAlarms;

    /** The reasons for a reading, most pressing first. */
    enum Need {
        /** Someone other than kube-proxy may have written. */
        ALARM,
        /** The API or kube-proxy has moved, or a difference is open. */
        UNSETTLED,
        /** For what nothing announces. */
        ROUTINE
    }

    CheckInterval(long now) {
        lastEnd = now - Duration.ofDays(1).toNanos();
    }

    Duration waitFor(Need need, long now) {
        long rest = switch (need) {
            case ALARM -> cost * Math.min(Math.max(0, falseAlarms - 2), LONGEST_ALARM_REST);
            case UNSETTLED -> Math.max(Duration.ofSeconds(2).toNanos(), cost * 20);
            case ROUTINE -> Math.max(Duration.ofMinutes(1).toNanos(), cost * 500);
        };
        return Duration.ofNanos(Math.max(0, lastEnd + rest - now));
    }

    void read(Need need, long startedAt, long endedAt, boolean foundNews) {
        boolean calm = startedAt - lastEnd > cost * 2 * LONGEST_ALARM_REST;
        falseAlarms = foundNews || calm ? 0 : falseAlarms + (need == Need.ALARM ? 1 : 0);
        cost = endedAt - startedAt;
        lastEnd = endedAt;
    }
}
