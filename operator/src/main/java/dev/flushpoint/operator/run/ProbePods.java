package dev.flushpoint.operator.run;

import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Owners;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.readiness.Readiness;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/** Creates and deletes a run's probe pod: an idle pod from whose network namespace the agent sends probes. */
@Singleton
public final class ProbePods {
    private final KubernetesClient client;
    private final String namespace;
    private final Pod template;

    ProbePods(KubernetesClient client, OperatorConfig config) throws IOException {
        this.client = client;
        this.namespace = config.namespace();
        this.template = client.getKubernetesSerialization().unmarshal(Files.readString(config.probePod()), Pod.class);
    }

    void start(NodeRun run) {
        Pod pod = new PodBuilder(template).editOrNewMetadata().endMetadata().build();
        pod.getMetadata().setNamespace(namespace);
        pod.getMetadata().setName(run.getMetadata().getName());
        pod.getMetadata().setOwnerReferences(List.of(Owners.of(run)));
        pod.getSpec().setNodeName(run.getSpec().node());
        client.resource(pod).createOr(_ -> pod);
    }

    /**
     * Force-deletes only on a node that is not Ready, where the pod would stay Terminating. Force-deleting a pod that
     * is starting can crash kubelet 1.34.3.
     */
    void remove(NodeRun run) {
        Node node = client.nodes().withName(run.getSpec().node()).get();
        PodResource pod =
                client.pods().inNamespace(namespace).withName(run.getMetadata().getName());
        if (node != null && Readiness.isNodeReady(node)) {
            pod.delete();
        } else {
            pod.withGracePeriod(0).delete();
        }
    }
}
