package dev.flushpoint.operator.kind.rollout;

import dev.flushpoint.api.ServiceRef;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import io.fabric8.kubernetes.client.utils.KubernetesResourceUtil;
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
    static Optional<Service> service(KubernetesClient client, ServiceRef ref) {
        var services = client.services().inNamespace(ref.namespace());
        return Optional.ofNullable(ref.valid() ? services.withName(ref.name()).get() : null);
    }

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
        return Optional.ofNullable(KubernetesResourceUtil.getControllerUid(pod)).map(owner -> {
            String name = owner.getName();
            return owner.getKind().equals("ReplicaSet") && name.endsWith(hash)
                    ? "deployment/" + name.substring(0, name.length() - hash.length())
                    : owner.getKind().toLowerCase(Locale.ROOT) + "/" + name;
        });
    }

    /** The Deployment that owns all the pods, if there is one. */
    Optional<String> deployment() {
        return owner.filter(name -> name.startsWith("deployment/")
                        && pods.stream().allMatch(pod -> ownerOf(pod).equals(owner)))
                .map(name -> name.substring("deployment/".length()));
    }
}
