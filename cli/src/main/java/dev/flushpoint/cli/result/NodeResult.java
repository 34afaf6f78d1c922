package dev.flushpoint.cli.result;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.results.Explanation;
import dev.flushpoint.results.Wording;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One node's part of an experiment.
 *
 * @param verdict null if the node has not ended, or an older operator did not store its verdict
 * @param started whether the node was given a NodeRun
 * @param run null if it had none, or its NodeRun could not be read
 */
public record NodeResult(
        String node,
        @Nullable Verdict verdict,
        boolean started,
        @Nullable NodeRun run) {
    public String outcome() {
        return verdict == null ? "No result" : verdict.name();
    }

    public String proxy() {
        return Optional.ofNullable(run)
                .map(found -> found.getStatus().proxy())
                .map(Wording::proxy)
                .orElse("-");
    }

    public Optional<Explanation> explanation() {
        return Optional.ofNullable(run).flatMap(Explanation::ofMeasured);
    }

    public List<Explanation.Column> figures() {
        return explanation().map(Explanation::figures).orElse(List.of());
    }

    /** Why the node has no measurement, or only part of one. Empty after a whole run. */
    public String note() {
        if (run == null) {
            return started ? "Its NodeRun could not be read." : "It was not started.";
        }
        Termination ending = run.getStatus().ending();
        return ending == null || ending.kind() == Termination.Kind.Measured ? "" : ending.message();
    }

    /** The figures and the note, as sentences. */
    public String describe() {
        Stream<String> figures = figures().stream().map(figure -> figure.name() + ": " + figure.value() + ".");
        return Stream.concat(figures, Stream.of(note())).collect(joining(" ")).strip();
    }
}
