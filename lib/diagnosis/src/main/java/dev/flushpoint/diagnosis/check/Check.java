package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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

        /** For a fault in a node's own state, which an experiment may have caused. The evidence is by node. */
        void addOnNodes(FindingType code, List<Map.Entry<String, String>> evidence, String remedy);

        /** Records a part of the check that did not run, and that the result can do without. */
        void skip(@Nullable String node, String reason);

        /** Records a part of the check that did not run, which makes Ready Unknown. */
        void missing(@Nullable String node, String reason);
    }

    /** What a check cannot run without: only the API objects, or an agent's answer too. */
    public enum Source {
        Api,
        Nodes
    }

    /** The hop that this check covers. A check for a risk has none. */
    public final Optional<Hop> hop;
    /** The check is skipped while one of these hops is broken, because it would only report the same cause again. */
    public final Set<Hop> needs;

    public final Source source;
    public final List<FindingType> codes;

    public Check(@Nullable Hop hop, Set<Hop> needs, Source source, FindingType... codes) {
        this.hop = Optional.ofNullable(hop);
        this.needs = needs;
        this.source = source;
        this.codes = List.of(codes);
    }

    /** Creates a check for a risk. Its class name appears in status.notChecked, and so must not change. */
    public Check(Source source, FindingType... codes) {
        this(null, Set.of(Hop.Service), source, codes);
    }

    public abstract void run(DiagnosisInput input, Report report);
}
