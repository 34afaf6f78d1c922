package dev.flushpoint.agent.probe;

import dev.flushpoint.api.ProbeSettings;
import java.time.Duration;
import java.util.function.Predicate;

/**
 * When a flow's attempts start.
 *
 * @param interval the time from one start to the next, whatever became of the last; zero to send one at a time
 * @param timeout how long an answer may take
 * @param lifetime no attempt starts later. Pauses of the agent do not count.
 * @param most the most attempts of each flow
 * @param last whether to start no more attempts, once this one has ended
 */
public record Schedule(Duration interval, Duration timeout, Duration lifetime, int most, Predicate<Attempt> last) {
    /** A diagnosis and the watch wait this long for an answer, which is before the kernel would send a second SYN. */
    public static final Duration TIMEOUT = Duration.ofMillis(500);

    private static final Duration LONGEST_SERIES = Duration.ofMinutes(10);

    static Schedule atRate(ProbeSettings settings, Duration lifetime) {
        return new Schedule(
                settings.intervalOrDefault(), settings.timeoutOrDefault(), lifetime, Integer.MAX_VALUE, _ -> false);
    }

    /** This many attempts, each of which starts whatever became of those before it. */
    public static Schedule counted(int attempts, Duration interval, Duration timeout) {
        return new Schedule(interval, timeout, LONGEST_SERIES, attempts, _ -> false);
    }

    public static Schedule once(Duration timeout) {
        return untilSuccess(1, timeout);
    }

    public static Schedule untilSuccess(int most, Duration timeout) {
        return inTurn(most, timeout, outcome -> !outcome.failed());
    }

    public static Schedule untilFailure(int most) {
        return inTurn(most, TIMEOUT, Outcome::failed);
    }

    private static Schedule inTurn(int most, Duration timeout, Predicate<Outcome> last) {
        return new Schedule(
                Duration.ZERO,
                timeout,
                LONGEST_SERIES,
                Integer.MAX_VALUE,
                ended -> ended.number() + 1 >= most || last.test(ended.outcome()));
    }
}
