package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Termination;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Picks an experiment's nodes. */
public sealed interface NodeSelection {
    record Picked(List<String> nodes) implements NodeSelection {}

    record Refused(Termination ending) implements NodeSelection {}

    /** @param seed makes the pick from a selector differ between experiments, and stay the same within one */
    static NodeSelection of(
            NodeChoice choice, @Nullable String witness, List<Node> all, String seed, Predicate<Node> optedIn) {
        List<Node> nodes = all.stream()
                .filter(node -> !node.getMetadata().getName().equals(witness))
                .toList();
        if (witness != null && nodes.size() == all.size()) {
            return refused(
                    Reason.NodeNotFound,
                    "There is no Node named '%s' to be the witness. Choose one from 'kubectl get nodes'."
                            .formatted(witness));
        }
        if (witness != null && choice.names() != null && choice.names().contains(witness)) {
            return refused(
                    Reason.WitnessUnavailable,
                    "%s cannot both take the fault and be the witness. Choose another node for spec.witness."
                            .formatted(witness));
        }
        NodeChoice.Selector selector = choice.selector();
        return selector == null
                ? byName(requireNonNull(choice.names()), nodes, optedIn)
                : bySelector(selector, choice.countOrDefault(), nodes, seed, optedIn);
    }

    private static NodeSelection byName(List<String> names, List<Node> nodes, Predicate<Node> optedIn) {
        Map<String, Node> byName = nodes.stream()
                .collect(Collectors.toMap(node -> node.getMetadata().getName(), node -> node));
        for (String name : names) {
            Node node = byName.get(name);
            if (node == null) {
                String message = "There is no Node named '%s'. Choose one from 'kubectl get nodes'.".formatted(name);
                return refused(Reason.NodeNotFound, message);
            }
            if (!optedIn.test(node)) {
                return refused(Reason.NodeNotOptedIn, Names.notOptedIn(name));
            }
        }
        return new Picked(names.stream().distinct().toList());
    }

    private static NodeSelection bySelector(
            NodeChoice.Selector selector, int count, List<Node> nodes, String seed, Predicate<Node> optedIn) {
        List<Node> matching = nodes.stream()
                .filter(node -> selector.matches(node.getMetadata().getLabels()))
                .toList();
        List<String> eligible = matching.stream()
                .filter(node -> optedIn.test(node) && Readiness.isNodeReady(node))
                .map(node -> node.getMetadata().getName())
                .map(name -> Map.entry(name, Names.withHash("", seed + name)))
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
        if (eligible.size() < count) {
            return refused(
                    Reason.NotEnoughNodes,
                    "The selector matches %d nodes, of which %d are Ready and have opted in, but count is %d. Change the selector or count, or label nodes %s=true."
                            .formatted(matching.size(), eligible.size(), count, Names.ALLOW_FAULTS));
        }
        return new Picked(eligible.subList(0, count));
    }

    private static NodeSelection refused(Reason reason, String message) {
        return new Refused(Termination.of(Termination.Kind.Refused, reason, message));
    }
}
