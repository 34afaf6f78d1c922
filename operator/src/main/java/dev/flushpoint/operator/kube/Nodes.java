package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.stream.Stream;

/** Lists the cluster's Nodes in pages, because thousands of whole Nodes would not fit in the operator's memory. */
public final class Nodes {
    private Nodes() {}

    /** Each Node has only its name, labels and conditions. A page is requested when the stream reaches it. */
    public static Stream<Node> all(KubernetesClient client) {
        return Pages.<Node>all(client.nodes()::list).map(Nodes::outline);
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
