package dev.flushpoint.operator.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One small question about a Service. It is a pure function of the scene. */
public interface Check {
    /** Where a check puts what it has to say. */
    interface Report {
        /** Evidence that is empty makes no finding. */
        void add(FindingType code, Collection<String> evidence, String remedy);

        default void add(FindingType code, String evidence, String remedy) {
            add(code, List.of(evidence), remedy);
        }

        /** For a part of the check that does not apply, or that the result can do without. */
        void skip(@Nullable String node, String reason);

        /** For a part without which the Service cannot be said to work. */
        void missing(@Nullable String node, String reason);
    }

    /** Empty for a risk. */
    default Optional<Hop> hop() {
        return Optional.empty();
    }

    /** While one of these is broken, this check could only repeat its cause. */
    default Set<Hop> needs() {
        return Set.of(Hop.Service);
    }

    /** Whether it has nothing to go on without an agent's answers. */
    default boolean needsNodes() {
        return false;
    }

    List<FindingType> codes();

    void run(DiagnosisInput scene, Report report);
}
