package dev.flushpoint.diagnosis.check;

import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers one question about a Service. A check is a pure function of its {@link DiagnosisInput}. */
public abstract class Check {
    /** Receives a check's results. */
    public interface Report {
        /** Adds a finding, unless the evidence is empty. */
        void add(FindingType code, Collection<String> evidence, String remedy);

        default void add(FindingType code, String evidence, String remedy) {
            add(code, List.of(evidence), remedy);
        }

        default void add(FindingType code, String evidence, Stream<String> details, String remedy) {
            add(code, Stream.concat(Stream.of(evidence), details).toList(), remedy);
        }

        /** For a fault in a node's own state, which an experiment may have caused. The evidence is by node. */
        void addOnNodes(FindingType code, List<Map.Entry<String, String>> evidence, String remedy);

        /** Records what was looked at. Without it, the hop is not shown as ok. */
        void checked(String extent);

        /**
         * Records a part of the check that did not run.
         *
         * @param required whether that makes Ready Unknown
         */
        void notChecked(@Nullable String node, String reason, boolean required);

        /** For a part that the result can do without. */
        default void skip(@Nullable String node, String reason) {
            notChecked(node, reason, false);
        }

        /** For a part that is required. */
        default void missing(@Nullable String node, String reason) {
            notChecked(node, reason, true);
        }
    }

    /** The findings that this check can report, in the order of their declaration. */
    public final List<FindingType> codes = new ArrayList<>();

    /** Whether the hop is on this request's way. It is asked only if the target leads to a Service's name. */
    public boolean applies(DiagnosisInput input) {
        return true;
    }

    public abstract void run(DiagnosisInput input, Report report);

    protected final FindingType error(String name, String meaning) {
        return declare(FindingType.error(name, meaning));
    }

    protected final FindingType warning(String name, String meaning) {
        return declare(FindingType.warning(name, meaning));
    }

    protected final FindingType info(String name, String meaning) {
        return declare(FindingType.info(name, meaning));
    }

    private FindingType declare(FindingType code) {
        codes.add(code);
        return code;
    }
}
