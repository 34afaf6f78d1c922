package dev.flushpoint.agent.experiment.fault.flush;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.flush.EndpointChurn;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Measures how often endpoints change, so that a dry run can say whether those changes would heal the flush. */
final class ChurnMeter {
    private static final Duration USUAL_WINDOW = Duration.ofSeconds(10);

    /** The operator gives up on a preflight that takes two minutes. */
    private static final Duration LONGEST_WINDOW = Duration.ofMinutes(1);

    private ChurnMeter() {}

    /** Watches for as long as the spec's baseline, which a dry run has no other use for. */
    static EndpointChurn measure(FaultContext context) {
        MonotonicClock clock = context.clock();
        Duration window =
                Collections.min(List.of(Durations.parseOr(context.spec().baseline(), USUAL_WINDOW), LONGEST_WINDOW));
        long start = clock.now();
        ListMultimap<String, Long> changes = Multimaps.synchronizedListMultimap(ArrayListMultimap.create());
        context.services()
                .onSliceChange(slice ->
                        changes.put(slice.addressType(), clock.since(start).toMillis()));
        clock.until(window, () -> {
            context.abort().check();
            return false;
        });
        return context.families().stream()
                .map(family -> of(Family.valueOf(family.name()), changes.removeAll(family.name()), window.toMillis()))
                .min(Comparator.comparingInt(EndpointChurn::changes).thenComparing(EndpointChurn::family))
                .orElseThrow();
    }

    /** @param changes in order, as milliseconds since the window began */
    static EndpointChurn of(Family family, List<Long> changes, long windowMillis) {
        long previous = 0;
        long longestGap = 0;
        for (long change : changes) {
            longestGap = Math.max(longestGap, change - previous);
            previous = change;
        }
        return new EndpointChurn(windowMillis, family, changes.size(), Math.max(longestGap, windowMillis - previous));
    }
}
