package dev.flushpoint.operator.schedule;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import dev.flushpoint.operator.experiment.NodeSelection;
import dev.flushpoint.operator.kube.Nodes;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tries a schedule's choice of nodes ahead of its slots, by the rule that its experiments will meet. */
@Singleton
record TemplateNodes(KubernetesClient client, Instance<ExperimentReconciler<?, ?, ?>> kinds) {

    /** Why the experiment would be refused for its nodes if it were created now. */
    Optional<Termination> refusal(Experiment<?, ?> draft) {
        boolean faulted = kinds.stream().anyMatch(kind -> kind.faultsNodesOf(draft));
        Predicate<Node> optedIn = faulted ? Names::allowsFaults : _ -> true;
        NodeChoice choice = draft.getSpec().nodes();
        String witness = draft.getSpec().witness();
        List<Node> nodes = Stream.concat(
                        Nodes.named(client, requireNonNullElse(choice.names(), List.of()), witness),
                        selected(choice, witness, faulted).stream())
                .toList();
        return NodeSelection.of(choice, witness, nodes, "", optedIn) instanceof NodeSelection.Refused(var refusal)
                ? Optional.of(refusal)
                : Optional.empty();
    }

    /** This runs twice a minute, so it reads every Node only to say how many the selector falls short by. */
    private List<Node> selected(NodeChoice choice, @Nullable String witness, boolean faulted) {
        NodeChoice.Selector selector = choice.selector();
        if (selector == null) {
            return List.of();
        }
        Predicate<Node> matches = node -> selector.matches(node.getMetadata().getLabels())
                && !node.getMetadata().getName().equals(witness);
        int count = choice.countOrDefault();
        List<Node> enough = (faulted ? Nodes.optedIn(client) : Nodes.all(client))
                .filter(matches.and(Readiness::isNodeReady))
                .limit(count)
                .toList();
        return enough.size() == count
                ? enough
                : Nodes.all(client).filter(matches).toList();
    }
}
