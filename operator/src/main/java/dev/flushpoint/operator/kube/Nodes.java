package dev.flushpoint.operator.kube;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists the cluster's Nodes in pages, because thousands of whole Nodes would not fit in the operator's memory. */
public final class Nodes {
    private Nodes() {}

    /** Each Node has only its name, labels and conditions. A page is requested when the stream reaches it. */
    public static Stream<Node> all(KubernetesClient client) {
        return Pages.<Node>all(client.nodes()::list).map(Nodes::outline);
    }

    /** The same, of the Nodes that have opted in. */
    public static Stream<Node> optedIn(KubernetesClient client) {
        return Pages.<Node>all(client.nodes().withLabel(Names.ALLOW_FAULTS, "true")::list)
                .map(Nodes::outline);
    }

    /** Those of an experiment's named nodes and its witness that exist. */
    public static Stream<Node> named(KubernetesClient client, List<String> names, @Nullable String witness) {
        return Stream.concat(names.stream(), Stream.ofNullable(witness))
                .distinct()
                .filter(Names::valid)
                .map(name -> client.nodes().withName(name).get())
                .filter(Objects::nonNull)
                .map(Nodes::outline);
    }

    /** A copy with only what selecting a node needs. */
    public static Node outline(Node node) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName(node.getMetadata().getName())
                .withLabels(node.getMetadata().getLabels())
                .endMetadata()
                .withNewStatus()
                .withConditions(node.getStatus().getConditions())
                .endStatus()
                .build();
    }
}
