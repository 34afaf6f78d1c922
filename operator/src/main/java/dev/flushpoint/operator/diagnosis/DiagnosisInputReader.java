package dev.flushpoint.operator.diagnosis;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.operator.diagnosis.check.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Stream;

/** Reads what the checks need from one namespace. Each list of a whole kind is bounded. */
record DiagnosisInputReader(KubernetesClient client, String namespace, String name) {
    private static final ListOptions BOUNDED =
            new ListOptionsBuilder().withLimit(500L).build();

    DiagnosisInput read(
            SortedMap<String, NodeInspectionStatus> answers, Map<String, DataplaneStatus> watched, Instant now) {
        Service service = Names.valid(name)
                ? client.services().inNamespace(namespace).withName(name).get()
                : null;
        if (service == null) {
            return new DiagnosisInput(
                    namespace,
                    name,
                    null,
                    list(Service.class).stream().map(DiagnosisInput::nameOf).toList(),
                    List.of(),
                    List.of(),
                    _ -> List.of(),
                    List.of(),
                    List.of(),
                    List.of(),
                    List.of(),
                    answers,
                    watched,
                    now);
        }
        return new DiagnosisInput(
                namespace,
                name,
                service,
                List.of(),
                pods(service),
                client.discovery()
                        .v1()
                        .endpointSlices()
                        .inNamespace(namespace)
                        .withLabel(Names.SERVICE_NAME, name)
                        .list()
                        .getItems(),
                this::warnings,
                list(PodDisruptionBudget.class),
                list(NetworkPolicy.class),
                list(Ingress.class),
                client.resources(IngressClass.class)
                        .list(new ListOptionsBuilder(BOUNDED).build())
                        .getItems(),
                answers,
                watched,
                now);
    }

    private <T extends HasMetadata> List<T> list(Class<T> kind) {
        return client.resources(kind)
                .inNamespace(namespace)
                .list(new ListOptionsBuilder(BOUNDED).build())
                .getItems();
    }

    /** In a large namespace the Service's own pods may not be among the first, so they are asked for too. */
    private List<Pod> pods(Service service) {
        Map<String, String> selector = service.getSpec().getSelector();
        Map<String, Pod> pods = new HashMap<>();
        Stream.concat(
                        list(Pod.class).stream(),
                        selector.isEmpty()
                                ? Stream.empty()
                                : client
                                        .pods()
                                        .inNamespace(namespace)
                                        .withLabels(selector)
                                        .list(new ListOptionsBuilder(BOUNDED).build())
                                        .getItems()
                                        .stream())
                .filter(pod ->
                        !Set.of("Succeeded", "Failed").contains(pod.getStatus().getPhase()))
                .forEach(pod -> pods.put(DiagnosisInput.nameOf(pod), pod));
        return pods.values().stream()
                .sorted(Comparator.comparing((Pod pod) -> pod.getMetadata().getCreationTimestamp())
                        .thenComparing(DiagnosisInput::nameOf))
                .toList();
    }

    private List<String> warnings(Pod pod) {
        return client
                .v1()
                .events()
                .inNamespace(namespace)
                .withField("involvedObject.uid", pod.getMetadata().getUid())
                .withField("type", "Warning")
                .list()
                .getItems()
                .stream()
                .sorted(Comparator.comparing((Event event) -> requireNonNullElse(
                                event.getLastTimestamp(), event.getMetadata().getCreationTimestamp()))
                        .reversed())
                .limit(2)
                .map(event -> "Event '%.200s'"
                        .formatted(String.valueOf(event.getMessage()).strip()))
                .toList();
    }
}
