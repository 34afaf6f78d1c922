package dev.flushpoint.operator.diagnosis;

import static dev.flushpoint.diagnosis.DiagnosisInput.nameOf;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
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

/** Reads what the checks need from one namespace. Each list is limited to 500 objects, except Events and slices. */
record DiagnosisInputReader(KubernetesClient client, String namespace, String name) {
    DiagnosisInput read(
            SortedMap<String, NodeInspectionStatus> answers, Map<String, DataplaneStatus> dataplanes, Instant now) {
        Service service = Names.valid(name)
                ? client.services().inNamespace(namespace).withName(name).get()
                : null;
        Stream<Service> alternatives = service == null ? list(Service.class).stream() : Stream.empty();
        Map<String, List<String>> events = new HashMap<>();
        DiagnosisInput input = new DiagnosisInput(
                namespace,
                name,
                service,
                alternatives.map(DiagnosisInput::nameOf).toList(),
                service == null ? List.of() : pods(service),
                service == null ? List.of() : slices(),
                events,
                list(PodDisruptionBudget.class),
                list(NetworkPolicy.class),
                list(Ingress.class),
                client.resources(IngressClass.class).list(bounded()).getItems(),
                answers,
                dataplanes,
                now);
        input.unready().forEach(pod -> events.put(nameOf(pod), warnings(pod)));
        return input;
    }

    private static ListOptions bounded() {
        return new ListOptionsBuilder().withLimit(500L).build();
    }

    private List<EndpointSlice> slices() {
        var slices = client.resources(EndpointSlice.class).inNamespace(namespace);
        return slices.withLabel(Names.SERVICE_NAME, name).list().getItems();
    }

    private <T extends HasMetadata> List<T> list(Class<T> kind) {
        return client.resources(kind).inNamespace(namespace).list(bounded()).getItems();
    }

    /** In a large namespace the first page may miss the Service's own pods, so they are also listed by selector. */
    private List<Pod> pods(Service service) {
        Map<String, String> selector = service.getSpec().getSelector();
        Map<String, Pod> pods = new HashMap<>();
        list(Pod.class).forEach(pod -> pods.put(nameOf(pod), pod));
        if (!selector.isEmpty()) {
            var backends = client.pods().inNamespace(namespace).withLabels(selector);
            backends.list(bounded()).getItems().forEach(pod -> pods.put(nameOf(pod), pod));
        }
        Set<String> ended = Set.of("Succeeded", "Failed");
        return pods.values().stream()
                .filter(pod -> !ended.contains(pod.getStatus().getPhase()))
                .sorted(Comparator.comparing((Pod pod) -> pod.getMetadata().getCreationTimestamp())
                        .thenComparing(DiagnosisInput::nameOf))
                .toList();
    }

    private List<String> warnings(Pod pod) {
        var fields = Map.of("involvedObject.uid", pod.getMetadata().getUid(), "type", "Warning");
        var events = client.v1().events().inNamespace(namespace).withFields(fields);
        return events.list().getItems().stream()
                .sorted(Comparator.comparing((Event event) -> requireNonNullElse(
                                event.getLastTimestamp(), event.getMetadata().getCreationTimestamp()))
                        .reversed())
                .limit(2)
                .map(event -> "Event '%.200s'"
                        .formatted(String.valueOf(event.getMessage()).strip()))
                .toList();
    }
}
