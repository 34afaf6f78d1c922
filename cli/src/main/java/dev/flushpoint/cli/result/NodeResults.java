package dev.flushpoint.cli.result;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.NodeVerdict;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.results.Explanation;
import dev.flushpoint.results.Table;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every node of an experiment, worst first. */
public record NodeResults(List<NodeResult> all) {
    private static final KubernetesSerialization JSON = Serialization.lenient();

    public static NodeResults of(ExperimentStatus<?> status, List<NodeRun> runs) {
        Map<String, NodeRun> byNode = new HashMap<>();
        runs.forEach(run -> byNode.put(run.getSpec().node(), run));
        List<NodeVerdict> worst = status.nodes().stream()
                .map(node -> JSON.convertValue(node, NodeVerdict.class))
                .toList();
        Map<String, @Nullable Verdict> verdicts = new HashMap<>();
        Stream.concat(worst.stream(), status.otherVerdicts().stream())
                .forEach(node -> verdicts.put(node.name(), node.verdict()));
        Stream<String> others = Stream.concat(status.selected().stream(), byNode.keySet().stream())
                .sorted();
        return new NodeResults(Stream.concat(worst.stream().map(NodeVerdict::name), others)
                .distinct()
                .map(node -> new NodeResult(
                        node, verdicts.get(node), status.ordered().contains(node), byNode.get(node)))
                .sorted(Comparator.comparing((NodeResult node) -> node.verdict() == null)
                        .thenComparing(node -> requireNonNullElse(node.verdict(), Verdict.Planned)))
                .toList());
    }

    public List<NodeRun> runs() {
        return all.stream().flatMap(node -> Stream.ofNullable(node.run())).toList();
    }

    /** Why figures are past their stated bounds, on the worst node that has such a figure. */
    public List<String> overruns() {
        return all.stream()
                .flatMap(node -> node.explanation().stream())
                .map(Explanation::overruns)
                .filter(sentences -> !sentences.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    public Table table() {
        List<String> figures = all.stream()
                .flatMap(node -> node.figures().stream())
                .map(Explanation.Column::name)
                .distinct()
                .toList();
        boolean notes = all.stream().anyMatch(node -> !node.note().isEmpty());
        List<String> heading = new ArrayList<>(List.of("Node", "Verdict", "kube-proxy"));
        heading.addAll(figures);
        if (notes) {
            heading.add("Note");
        }
        return new Table(
                "Nodes",
                heading,
                all.stream().map(node -> row(node, figures, notes)).toList());
    }

    private static List<String> row(NodeResult node, List<String> figures, boolean notes) {
        Map<String, String> values = new HashMap<>();
        node.figures().forEach(figure -> values.put(figure.name(), figure.value()));
        List<String> row = new ArrayList<>(List.of(node.node(), node.outcome(), node.proxy()));
        figures.forEach(name -> row.add(values.getOrDefault(name, "-")));
        if (notes) {
            row.add(node.note());
        }
        return row;
    }
}
