package dev.flushpoint.operator.kind.rollout;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * The Ready pods behind a Service, sorted by name.
 *
 * @param owner the first pod's controller in kubectl's notation, such as {@code deployment/web}
 */
record Workload(String namespace, Map<String, String> selector, List<Pod> pods, Optional<String> owner) {
    static Workload of(KubernetesClient client, Service service) {
        String namespace = service.getMetadata().getNamespace();
        Map<String, String> selector = service.getSpec().getSelector();
        List<Pod> pods = selector.isEmpty()
                ? List.of()
                : client.pods().inNamespace(namespace).withLabels(selector).list().getItems().stream()
                        .filter(pod -> Readiness.isPodReady(pod) && !pod.isMarkedForDeletion())
                        .sorted(Comparator.comparing(pod -> pod.getMetadata().getName()))
                        .toList();
        return new Workload(namespace, selector, pods, pods.stream().findFirst().flatMap(Workload::ownerOf));
    }

    /** A Deployment names each ReplicaSet after itself and the hash that it puts on the pods. */
    static Optional<String> ownerOf(Pod pod) {
        String hash = "-" + pod.getMetadata().getLabels().get("pod-template-hash");
        return pod.getMetadata().getOwnerReferences().stream()
                .filter(owner -> Boolean.TRUE.equals(owner.getController()))
                .findFirst()
                .map(owner -> owner.getKind().equals("ReplicaSet")
                                && owner.getName().endsWith(hash)
                        ? "deployment/"
                                + owner.getName().substring(0, owner.getName().length() - hash.length())
                        : owner.getKind().toLowerCase(Locale.ROOT) + "/" + owner.getName());
    }

    /** The Deployment that owns all the pods, if there is one. */
    Optional<String> deployment() {
        return owner.filter(name -> name.startsWith("deployment/")
                        && pods.stream().allMatch(pod -> ownerOf(pod).equals(owner)))
                .map(name -> name.substring("deployment/".length()));
    }
}
