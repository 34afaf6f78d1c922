package dev.flushpoint.operator.run;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Conflicts;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.Owners;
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
import org.jboss.logging.Logger;

/** Starts and removes the sleeping pod whose network namespace gives a run the pod's view. */
@Singleton
public final class ProbePods {
    private static final Logger LOG = Logger.getLogger(ProbePods.class);

    private final KubernetesClient client;
    private final String namespace;
    private final Pod template;
    private final Events events;

    ProbePods(KubernetesClient client, OperatorConfig config, Events events) throws IOException {
        this.client = client;
        this.namespace = config.namespace();
        this.template = client.getKubernetesSerialization().unmarshal(Files.readString(config.probePod()), Pod.class);
        this.events = events;
    }

    /** If the pod cannot be made, the agent refuses the run, and its message points to this Event. */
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
            if (!Conflicts.is(e)) {
                LOG.warnf("%s: could not create the probe pod: %s", owner.getName(), e.getMessage());
                events.on(
                        run,
                        new Events.Note("pod", true, Reason.ProbePodNotReady.name(), String.valueOf(e.getMessage())));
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
