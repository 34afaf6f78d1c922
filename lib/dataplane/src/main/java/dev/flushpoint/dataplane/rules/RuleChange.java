package dev.flushpoint.dataplane.rules;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A change to the kernel that has been computed and not yet applied. */
public record RuleChange(List<Part> parts) {
    public static final RuleChange NONE = new RuleChange(List.of());

    /**
     * One kernel transaction.
     *
     * @param summary what the transaction changes, such as "12 rules in the IPv4 nat table"
     */
    public record Part(String summary, Runnable action) {}

    public static RuleChange of(String summary, Runnable action) {
        return new RuleChange(List.of(new Part(summary, action)));
    }

    /** Computes a change that reads the kernel. A failed read is thrown only when the change is applied. */
    public static RuleChange deferringFailure(Supplier<RuleChange> change) {
        try {
            return change.get();
        } catch (RuntimeException e) {
            return of("rules that could not be read", () -> {
                throw e;
            });
        }
    }

    public static RuleChange all(List<RuleChange> changes) {
        return new RuleChange(
                changes.stream().flatMap(change -> change.parts.stream()).toList());
    }

    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : noun.endsWith("s") ? "es" : "s");
    }

    public boolean isEmpty() {
        return parts.isEmpty();
    }

    public List<String> summaries() {
        return parts.stream().map(Part::summary).toList();
    }

    /** Joins the parts into one, so that no part is applied after an earlier part has failed. */
    public RuleChange inOrder() {
        return isEmpty() ? NONE : of(String.join(", ", summaries()), this::apply);
    }

    void apply() {
        parts.forEach(part -> part.action().run());
    }

    void applyAllItCan() {
        List<RuntimeException> failures = new ArrayList<>();
        for (Part part : parts) {
            try {
                part.action().run();
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.getFirst();
        }
    }
}
