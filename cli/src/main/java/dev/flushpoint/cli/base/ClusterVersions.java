package dev.flushpoint.cli.base;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The versions that the cluster runs now. Flushpoint's roles give no right to read Nodes, so any of them can be absent.
 *
 * @param kubernetes the API server's version
 */
public record ClusterVersions(@Nullable String kubernetes, List<NodeSystemInfo> nodes) {
    /** Above this many nodes, one list is cheaper than a request for each. */
    private static final int FEW_NODES = 20;

    public static ClusterVersions read(KubernetesClient client, List<String> nodes) {
        Supplier<List<Node>> named = () -> nodes.size() > FEW_NODES
                ? client.nodes().list().getItems()
                : nodes.stream()
                        .flatMap(name -> client.nodes().withField("metadata.name", name).list().getItems().stream())
                        .toList();
        return new ClusterVersions(
                Reads.ifReadable(() -> client.getKubernetesVersion().getGitVersion())
                        .orElse(null),
                Reads.ifReadable(named).orElse(List.of()).stream()
                        .filter(node -> nodes.contains(node.getMetadata().getName()))
                        .flatMap(node -> Stream.ofNullable(node.getStatus()))
                        .map(NodeStatus::getNodeInfo)
                        .flatMap(Stream::ofNullable)
                        .toList());
    }
}
