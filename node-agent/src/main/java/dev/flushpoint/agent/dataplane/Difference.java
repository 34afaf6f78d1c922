package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.Family;
import java.util.Collection;
import java.util.Comparator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One way in which the kernel differs from the API.
 *
 * @param frontend null for a hook, and for another mode's rules
 * @param service null where no one Service is concerned
 */
public record Difference(
        Kind kind,
        @Nullable Family family,
        @Nullable Frontend frontend,
        @Nullable String service,
        String text) {
    /** The worst comes first. */
    public enum Kind {
        HOOK,
        SERVICE,
        BACKEND,
        ORPHAN,
        LEFTOVER
    }

    /** Without a nat hook, every Service of that family is cut off. */
    public boolean cutsEveryService() {
        return kind == Kind.HOOK && text.contains(" nat ");
    }

    /** The first two, and how many more there are. */
    public static String summarize(Collection<Difference> differences) {
        return differences.stream()
                        .sorted(Comparator.comparing(Difference::kind).thenComparing(Difference::text))
                        .limit(2)
                        .map(Difference::text)
                        .collect(Collectors.joining("; "))
                + (differences.size() > 2 ? "; and " + (differences.size() - 2) + " more" : "");
    }
}
