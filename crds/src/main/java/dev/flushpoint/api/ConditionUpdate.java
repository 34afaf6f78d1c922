package dev.flushpoint.api;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a condition is to say: a {@link Condition} without its generation and transition time. */
public record ConditionUpdate(ConditionType type, Condition.Status status, String reason, String message) {
    public ConditionUpdate(ConditionType type, Condition.Status status, Reason reason, String message) {
        this(type, status, reason.name(), message);
    }

    /** Builds the condition. The transition time is kept if the earlier condition had the same status. */
    public Condition after(List<Condition> earlier, long generation, Instant now) {
        String since = Condition.find(earlier, type)
                .filter(condition -> condition.status() == status)
                .map(Condition::lastTransitionTime)
                .orElse(now.truncatedTo(ChronoUnit.SECONDS).toString());
        return new Condition(type.name(), status, reason, message, generation, since);
    }

    /** An experiment's outcome: Complete for kubectl wait; Ready and Stalled for kstatus. */
    public static Stream<ConditionUpdate> outcome(@Nullable Verdict verdict, String reason, String summary) {
        return Stream.of(
                new ConditionUpdate(ConditionType.Complete, Condition.Status.of(verdict != null), reason, summary),
                new ConditionUpdate(
                        ConditionType.Ready,
                        Condition.Status.of(verdict != null && verdict.good()),
                        reason,
                        verdict == null ? "It has no verdict yet." : "The verdict is %s.".formatted(verdict)),
                new ConditionUpdate(
                        ConditionType.Stalled,
                        Condition.Status.of(verdict != null && !verdict.good()),
                        reason,
                        verdict == null || verdict.good()
                                ? "Nothing needs attention."
                                : "It runs only once, and will not pass now. See status.recommendations."));
    }
}
