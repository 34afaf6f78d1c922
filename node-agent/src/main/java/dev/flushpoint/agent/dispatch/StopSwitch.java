package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import io.fabric8.kubernetes.client.KubernetesClient;

/** A ConfigMap whose existence stops every fault. Each agent reads it itself, so it works without the operator. */
record StopSwitch(KubernetesClient client, String namespace) {

    boolean isOn() {
        return client.configMaps()
                        .inNamespace(namespace)
                        .withName(Names.STOP_SWITCH)
                        .get()
                != null;
    }

    /** @throws Refusal if the stop switch is on */
    void requireOff() {
        if (isOn()) {
            throw new Refusal(
                    Reason.Stopped,
                    "The stop switch is on. To allow faults again, run 'kubectl -n %s delete configmap %s'."
                            .formatted(namespace, Names.STOP_SWITCH));
        }
    }
}
