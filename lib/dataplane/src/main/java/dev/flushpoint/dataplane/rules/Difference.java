package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.util.Collection;
import java.util.Comparator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One way in which the kernel differs from the API.
 *
 * @param frontend null for a hook, for a rule that all Services share, and for another mode's rules
 * @param service null if the difference is not about a single Service
 * @param cutsEveryService true for a missing NAT hook
 */
public record Difference(
        Kind kind,
        @Nullable IpFamily family,
        @Nullable Frontend frontend,
        @Nullable String service,
        String text,
        boolean cutsEveryService) {
    /** The worst comes first. */
    public enum Kind {
        HOOK,
        SERVICE,
        BACKEND,
        /** Masquerade, affinity, source ranges, or the rules that reject. */
        OPTION,
        ORPHAN,
        LEFTOVER
    }

    public Difference(
            Kind kind, @Nullable IpFamily family, @Nullable Frontend frontend, @Nullable String service, String text) {
        this(kind, family, frontend, service, text, false);
    }

    /** Describes each difference, the worst first. */
    public static Stream<String> texts(Collection<Difference> differences) {
        return differences.stream()
                .sorted(Comparator.comparing(Difference::kind).thenComparing(Difference::text))
                .map(Difference::text);
    }

    /** Describes the two worst differences, and counts the rest. */
    public static String summarize(Collection<Difference> differences) {
        return texts(differences).limit(2).collect(Collectors.joining("; "))
                + (differences.size() > 2 ? "; and " + (differences.size() - 2) + " more" : "");
    }
}
