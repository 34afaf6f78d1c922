package dev.flushpoint.dataplane.rules;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** A change to the kernel that has been worked out and not yet made. */
public record RuleChange(List<Part> parts) {
    public static final RuleChange NONE = new RuleChange(List.of());

    /**
     * One transaction.
     *
     * @param summary what it concerns, such as "12 rules in the IPv4 nat table"
     */
    public record Part(String summary, Runnable action) {}

    public static RuleChange of(String summary, Runnable action) {
        return new RuleChange(List.of(new Part(summary, action)));
    }

    /** An edit that needs a reading of the kernel. If that fails, so does the edit when it is applied, and no sooner. */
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

    /** The same parts as one, so that none is applied after an earlier one has failed. */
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
