package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Comparators;
import java.time.Duration;

/**
 * How long after a check the next may come. A check can take seconds, so each interval grows with a check's duration,
 * up to a ceiling.
 *
 * @param cost how long the last check took, which never includes waiting for the API server
 * @param removals counted apart from the alarms, so that a stream of harmless writes does not delay the check after a
 *     flush
 */
record CheckPace(long lastEnd, Duration cost, InVain removals, InVain alarms) {
    static final Duration LONGEST_ROUTINE = Duration.ofMinutes(10);
    static final Duration LONGEST_UNSETTLED = Duration.ofSeconds(30);
    static final Duration LONGEST_AFTER_REMOVAL = Duration.ofSeconds(5);

    /** How many urgent checks of one kind in a row have found nothing new. */
    record InVain(int count, long lastEnd) {
        private static final int FREE = 2;

        int factor() {
            return Math.max(0, count - FREE);
        }

        InVain after(boolean own, long end, boolean foundNew) {
            boolean paused = end - lastEnd > 2 * LONGEST_UNSETTLED.toNanos();
            return new InVain(foundNew || paused ? 0 : count + (own ? 1 : 0), own ? end : lastEnd);
        }
    }

    static CheckPace start(long now) {
        long never = now - LONGEST_ROUTINE.toNanos();
        return new CheckPace(never, Duration.ZERO, new InVain(0, never), new InVain(0, never));
    }

    Duration delay(Need need, long now) {
        Duration interval = switch (need) {
            case NOW -> Duration.ZERO;
            case REMOVAL -> interval(removals.factor(), Duration.ZERO, LONGEST_AFTER_REMOVAL);
            case ALARM -> interval(alarms.factor(), Duration.ZERO, LONGEST_UNSETTLED);
            case UNSETTLED -> interval(40, Duration.ofSeconds(2), LONGEST_UNSETTLED);
            case ROUTINE -> interval(500, Duration.ofMinutes(1), LONGEST_ROUTINE);
        };
        return Duration.ofNanos(Math.max(0, lastEnd + interval.toNanos() - now));
    }

    private Duration interval(int costs, Duration shortest, Duration longest) {
        return Comparators.min(Comparators.max(cost.multipliedBy(costs), shortest), longest);
    }

    CheckPace after(Need need, long start, long end, boolean foundNew) {
        return new CheckPace(
                end,
                Duration.ofNanos(end - start),
                removals.after(need == Need.REMOVAL, end, foundNew),
                alarms.after(need == Need.ALARM, end, foundNew));
    }
}
