package dev.flushpoint.operator.node;

import dev.flushpoint.operator.kube.OutlineStore;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.readiness.Readiness;

/** Caches only each agent pod's name, node and readiness, because there is a pod for every node. */
final class AgentPodStore extends OutlineStore<Pod> {
    AgentPodStore() {
        super(AgentPodStore::outline);
    }

    private static Pod outline(Pod pod) {

        return new PodBuilder()
                .withMetadata(identity(pod).build())
                .withNewSpec()
                .withNodeName(pod.getSpec().getNodeName())
                .endSpec()
                .withNewStatus()
                .addNewCondition()
                .withType("Ready")
                .withStatus(Readiness.isPodReady(pod) ? "True" : "False")
                .endCondition()
                .endStatus()
                .build();
    }
}
