package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.EditDistance;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What is known about the pods that probes are sent from, and about the cluster DNS that they ask.
 *
 * @param name the pod or the workload that spec.from names, or the ingress controller's Service, as NAMESPACE/NAME
 * @param pods its pods that probes are sent from, at most one on each node
 * @param problem why there is none
 * @param namespaces by name: the Service's namespace, the client's and the cluster DNS's
 * @param dnsService the Service that {@code dns} names, if it exists
 * @param otherPolicyKinds the kinds of network policy that the cluster serves beside NetworkPolicy. None is read.
 */
public record ClientInput(
        @Nullable String name,
        List<Pod> pods,
        @Nullable String problem,
        Map<String, NamespaceInput> namespaces,
        ServiceRef dns,
        @Nullable Service dnsService,
        List<Pod> dnsPods,
        String domain,
        List<String> otherPolicyKinds) {

    /** What a NetworkPolicy's evaluation needs from a namespace. */
    public record NamespaceInput(Map<String, String> labels, List<NetworkPolicy> policies) {}

    /** Whether the diagnosis is about certain pods. */
    public boolean asked() {
        return name != null;
    }

    /** Whether a finding need not say which pod it is about. */
    public boolean single() {
        return pods.size() == 1;
    }

    public Optional<Pod> on(String node) {
        return pods.stream()
                .filter(pod -> node.equals(pod.getSpec().getNodeName()))
                .findFirst();
    }

    public boolean isOn(String node) {
        return on(node).isPresent();
    }

    public Optional<String> dnsServer() {
        return Optional.ofNullable(dnsService)
                .map(found -> found.getSpec().getClusterIP())
                .filter(ip -> !ip.equals("None"));
    }

    public boolean isDnsServer(String addressAndPort) {
        return dnsServer().map(InetAddress::ofLiteral).equals(Optional.of(Addresses.ipOf(addressAndPort)));
    }

    /**
     * Says why nothing can be sent from a pod.
     *
     * @param pod null if there is none of that name
     * @param others the names of its namespace's pods
     */
    public static Optional<String> problemWith(String namespace, String name, @Nullable Pod pod, List<String> others) {
        if (pod == null) {
            List<String> near = EditDistance.nearest(name, others);
            String hint = near.isEmpty()
                    ? "choose one from 'kubectl get pods -n %s'".formatted(namespace)
                    : "did you mean %s?".formatted(String.join(" or ", near));
            return Optional.of(Text.printable("there is no pod '%s' in %s: %s".formatted(name, namespace, hint)));
        }
        if (!Clients.runs(pod)) {
            return Optional.of("the pod %s/%s has no running container to send from: choose a pod that runs"
                    .formatted(namespace, name));
        }
        return Optional.of(pod)
                .filter(Clients::sandboxed)
                .map(_ ->
                        "the pod %s/%s has a network stack of its own (runtime %s), which the agent cannot enter: choose another pod"
                                .formatted(namespace, name, pod.getSpec().getRuntimeClassName()));
    }
}
