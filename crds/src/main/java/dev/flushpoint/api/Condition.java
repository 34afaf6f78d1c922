package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A standard Kubernetes condition. */
public record Condition(
        @Required @JsonPropertyDescription("What the condition is about.")
        String type,

        @Required @JsonPropertyDescription("True, False or Unknown.")
        Status status,

        @Required @JsonPropertyDescription("Why, in one word that scripts can rely on.")
        String reason,

        @Required @JsonPropertyDescription("A human-readable explanation.")
        String message,

        @JsonPropertyDescription("The generation that this condition describes.")
        long observedGeneration,

        @Required @JsonPropertyDescription("When the status last changed.")
        String lastTransitionTime) {

    /** The worst comes first. */
    public enum Status {
        False,
        Unknown,
        True;

        public static Status of(boolean value) {
            return value ? True : False;
        }
    }

    /** Returns the conditions with the updated condition last, replacing any earlier condition of its type. */
    public static List<Condition> with(
            List<Condition> conditions, ConditionUpdate update, long generation, Instant now) {
        return Stream.concat(
                        without(conditions, update.type()).stream(),
                        Stream.of(update.after(conditions, generation, now)))
                .toList();
    }

    public static List<Condition> without(List<Condition> conditions, ConditionType type) {
        return conditions.stream()
                .filter(condition -> !condition.type.equals(type.name()))
                .toList();
    }

    public static boolean holds(List<Condition> conditions, ConditionType type) {
        return find(conditions, type)
                .filter(condition -> condition.status == Status.True)
                .isPresent();
    }

    public static Optional<Condition> find(List<Condition> conditions, ConditionType type) {
        return conditions.stream()
                .filter(condition -> condition.type.equals(type.name()))
                .findFirst();
    }
}
