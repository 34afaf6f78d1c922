package dev.flushpoint.agent.drift;

import java.time.Duration;

/** Schedules drift checks. A check can take seconds, so every interval grows with a check's duration. */
final class CheckScheduler {
    private static final int MAX_ALARM_BACKOFF = 32;

    private long lastEnd;
    private long cost;
    private int falseAlarms;

    /** The reasons for a check, most urgent first. */
    enum Need {
        /** Someone other than kube-proxy may have written. */
        ALARM,
        /** The API has changed, kube-proxy has written, or a difference is still open. */
        UNSETTLED,
        /** The periodic check, for changes that cause no notification. */
        ROUTINE
    }

    CheckScheduler(long now) {
        lastEnd = now - Duration.ofDays(1).toNanos();
    }

    Duration delayFor(Need need, long now) {
        long interval = switch (need) {
            case ALARM -> cost * Math.min(Math.max(0, falseAlarms - 2), MAX_ALARM_BACKOFF);
            case UNSETTLED -> Math.max(Duration.ofSeconds(2).toNanos(), cost * 20);
            case ROUTINE -> Math.max(Duration.ofMinutes(1).toNanos(), cost * 500);
        };
        return Duration.ofNanos(Math.max(0, lastEnd + interval - now));
    }

    void record(Need need, long startedAt, long endedAt, boolean driftChanged) {
        boolean quiet = startedAt - lastEnd > cost * 2 * MAX_ALARM_BACKOFF;
        falseAlarms = driftChanged || quiet ? 0 : falseAlarms + (need == Need.ALARM ? 1 : 0);
        cost = endedAt - startedAt;
        lastEnd = endedAt;
    }
}
