package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;

/** Lists the cluster's Nodes in pages, because thousands of whole Nodes would not fit in the operator's memory. */
public final class Nodes {
    private static final long PAGE = 200;

    private Nodes() {}

    /** Each returned Node has only its name, labels and conditions. */
    public static List<Node> all(KubernetesClient client) {
        List<Node> nodes = new ArrayList<>();
        ListMeta last = new ListMeta();
        do {
            KubernetesResourceList<Node> page = client.nodes()
                    .list(new ListOptionsBuilder()
                            .withLimit(PAGE)
                            .withContinue(last.getContinue())
                            .build());
            page.getItems().forEach(node -> nodes.add(outline(node)));
            last = page.getMetadata();
        } while (last.getContinue() != null && !last.getContinue().isEmpty());
        return nodes;
    }

    private static Node outline(Node node) {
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
