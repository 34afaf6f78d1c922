package dev.flushpoint.api.schedule;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Measurement;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The result of one of a schedule's runs. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record HistoryEntry(
        @JsonPropertyDescription("The experiment, which may have been deleted since.")
        String name,

        @JsonPropertyDescription("The experiment's kind.") String kind,
        @JsonPropertyDescription("The slot.") String time,
        @JsonPropertyDescription("How it ended.") Verdict verdict,

        @JsonPropertyDescription("The start of the experiment's summary.")
        String summary,

        @JsonPropertyDescription("The worst node.") @Nullable
        String node,

        @JsonPropertyDescription("The kube-proxy that ran there.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("The kind's main figure. Only a Passed or Failed run has one.") @Nullable
        Figure figure,

        @JsonPropertyDescription("Identifies the template. Only runs with the same value are compared.")
        String templateHash,

        @JsonPropertyDescription("Whether it was worse than the earlier runs. Absent if it was not compared.") @Nullable
        Boolean regressed) {

    /** The result of an experiment that has a verdict. */
    public static HistoryEntry of(Experiment<?, ?> experiment, String time, String summary, String templateHash) {
        Verdict verdict = requireNonNull(experiment.getStatus().verdict());
        Optional<Measurement> worst = experiment.measurement();
        return new HistoryEntry(
                experiment.getMetadata().getName(),
                experiment.getKind(),
                time,
                verdict,
                summary,
                worst.map(Measurement::node).orElse(null),
                worst.map(Measurement::proxy).orElse(null),
                worst.filter(_ -> verdict.measured()).map(Measurement::figure).orElse(null),
                templateHash,
                null);
    }

    /** Whether the run says anything about the cluster. */
    public boolean measured() {
        return verdict.measured();
    }

    public HistoryEntry withRegressed(@Nullable Boolean regressed) {
        return new HistoryEntry(name, kind, time, verdict, summary, node, proxy, figure, templateHash, regressed);
    }
}
