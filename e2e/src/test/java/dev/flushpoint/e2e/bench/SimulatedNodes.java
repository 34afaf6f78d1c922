package dev.flushpoint.e2e.bench;

import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.api.model.ContainerImage;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;

/** Nodes that exist only in the API server. Each has a Node, a Ready agent's pod and a NodeDataplane. */
final class SimulatedNodes {
    private static final KubernetesSerialization JSON = Lab.API.getKubernetesSerialization();
    private static final List<ContainerImage> IMAGES =
            IntStream.range(0, 20).mapToObj(SimulatedNodes::image).toList();

    private final String node = JSON.asJson(read("e2e/src/test/resources/simulated-node.yaml", Node.class));
    private final String podStatus =
            JSON.asJson(read("e2e/src/test/resources/simulated-agent-status.yaml", PodStatus.class));
    private final DataplaneStatus dataplane = read(
                    "crds/src/test/resources/released/nodedataplane.json", NodeDataplane.class)
            .getStatus();
    private final DaemonSet agents = Lab.API
            .apps()
            .daemonSets()
            .inNamespace(Lab.NAMESPACE)
            .withName("flushpoint-agent")
            .get();
    private int count;

    static String name(int index) {
        return "sim-" + index;
    }

    /** @param file relative to the repository */
    static <T> T read(String file, Class<T> type) {
        try {
            return JSON.unmarshal(Files.readString(Lab.REPO.resolve(file)), type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ContainerImage image(int index) {
        String repository = "registry.example.com/team/application-" + index;
        return new ContainerImage(
                List.of(repository + "@sha256:" + "%064x".formatted(index), repository + ":1.0.0"), 100_000_000L);
    }

    void growTo(int total) {
        int first = count;
        Figures.times(total - first, i -> add(name(first + i)));
        count = total;
    }

    private void add(String name) {
        Node draft = JSON.unmarshal(node.replace("NAME", name), Node.class);
        draft.getStatus().setImages(IMAGES);
        Node created = Lab.API.resource(draft).create();
        addDataplane(created, addAgent(name));
    }

    /** The pod has no priority class, since the chart's quota for that class would admit one pod at a time. */
    private Pod addAgent(String name) {
        Pod draft = new PodBuilder()
                .withNewMetadataLike(agents.getSpec().getTemplate().getMetadata())
                .withNamespace(Lab.NAMESPACE)
                .withName("flushpoint-agent-" + name)
                .endMetadata()
                .withNewSpecLike(agents.getSpec().getTemplate().getSpec())
                .withNodeName(name)
                .withPriorityClassName(null)
                .endSpec()
                .build();
        draft.addOwnerReference(agents);
        Pod pod = Lab.API.resource(draft).create();
        pod.setStatus(JSON.unmarshal(podStatus.replace("NAME", name), PodStatus.class));
        return Lab.API.resource(pod).updateStatus();
    }

    private void addDataplane(Node owner, Pod agent) {
        NodeDataplane draft = new NodeDataplane();
        draft.getMetadata().setName(owner.getMetadata().getName());
        draft.addOwnerReference(owner);
        NodeDataplane created = Lab.API.resource(draft).create();
        created.setStatus(new DataplaneStatus(
                agent.getMetadata().getName(),
                dataplane.proxy(),
                dataplane.conntrack(),
                dataplane.conditions(),
                dataplane.incidents(),
                Instant.now().toString(),
                null,
                null,
                null,
                null));
        Lab.API.resource(created).updateStatus();
    }
}
