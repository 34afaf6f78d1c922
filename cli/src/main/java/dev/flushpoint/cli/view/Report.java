package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.run.NodeRun;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Stream;

/**
 * A report's content, independent of its format.
 *
 * @param spec the experiment's spec as YAML
 */
public record Report(Experiment<?, ?> experiment, List<NodeRun> runs, String spec) {
    String title() {
        return experiment.getKind() + " " + experiment.getMetadata().getName();
    }

    String verdict() {
        return Objects.toString(experiment.getStatus().verdict(), "Not finished");
    }

    String summary() {
        return requireNonNullElse(experiment.getStatus().summary(), "");
    }

    /** The tables by title. The first row of each table is its heading. */
    SequencedMap<String, List<List<String>>> tables() {
        SequencedMap<String, List<List<String>>> tables = new LinkedHashMap<>();
        ExperimentStatus<?> status = experiment.getStatus();
        Stream<List<String>> moments = Optional.ofNullable(status.timeline()).orElse(List.of()).stream()
                .map(moment -> List.of(moment.atMillis() + "ms", moment.event()));
        Stream<List<String>> steps = runs.stream()
                .flatMap(run -> run.getStatus().timeline().stream()
                        .map(step -> List.of(
                                step.time(), run.getSpec().node(), step.kind().name(), step.message())));
        Stream<List<String>> conditions = status.conditions().stream()
                .map(each -> List.of(each.type(), each.status().name(), each.reason()));
        tables.put("The first pod to leave", rows(List.of("At", "Event"), moments));
        tables.put("Steps", rows(List.of("Time", "Node", "Step", "Detail"), steps));
        tables.put("Conditions", rows(List.of("Type", "Status", "Reason"), conditions));
        tables.values().removeIf(rows -> rows.size() == 1);
        return tables;
    }

    static List<List<String>> rows(List<String> heading, Stream<List<String>> rows) {
        return Stream.concat(Stream.of(heading), rows).toList();
    }

    List<TrialReport> trials() {
        return runs.stream().flatMap(run -> TrialReport.of(run).stream()).toList();
    }
}
