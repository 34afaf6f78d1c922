package dev.flushpoint.api;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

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
}
