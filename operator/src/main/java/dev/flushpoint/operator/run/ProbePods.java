package dev.flushpoint.operator.run;

import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.kube.Reconciles;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.readiness.Readiness;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;

/** Starts and removes the sleeping pod whose network namespace gives a run the pod's view. */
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
        ObjectMeta owner = run.getMetadata();
        Pod pod = new PodBuilder(template)
                .editOrNewMetadata()
                .withNamespace(namespace)
                .withName(owner.getName())
                .withOwnerReferences(Owners.of(run))
                .endMetadata()
                .editSpec()
                .withNodeName(run.getSpec().node())
                .endSpec()
                .build();
        try {
            client.resource(pod).create();
        } catch (KubernetesClientException e) {
            if (!Reconciles.isConflict(e)) {
                throw e;
            }
        }
    }

    /**
     * Deleting a pod by force while it starts can crash kubelet 1.34.3, so that is kept for a node with no working kubelet,
     * where the pod would otherwise stay Terminating.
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
