package dev.flushpoint.diagnosis.run;

import static dev.flushpoint.diagnosis.input.DiagnosisInput.nameOf;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.GatewayInput;
import dev.flushpoint.diagnosis.input.TraceInput;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads what the checks need. */
public final class DiagnosisInputReader {
    private static final int MOST_OTHER_PODS = 500;
    private static final int UNREADY_EXPLAINED = 4;

    private final KubernetesClient client;
    private final DiagnosisSettings settings;
    private final String namespace;
    private final DiagnosisSpec spec;
    private final OptionalReads optional;

    public DiagnosisInputReader(KubernetesClient client, DiagnosisSettings settings, ServiceDiagnosis diagnosis) {
        this.client = client;
        this.settings = settings;
        namespace = diagnosis.getMetadata().getNamespace();
        spec = diagnosis.getSpec();
        optional = new OptionalReads(settings.standalone());
    }

    KubernetesClient client() {
        return client;
    }

    DiagnosisSettings settings() {
        return settings;
    }

    /** By check, what the user may not read for it. */
    Map<String, String> denied() {
        return optional.denied();
    }

    DiagnosisInput read(
            SortedMap<String, NodeInspectionStatus> answers,
            Map<String, DataplaneStatus> dataplanes,
            TraceInput trace,
            Instant now) {
        String name = spec.service();
        PodReader pods = new PodReader(client, optional);
        ClientInput clients = new ClientInputReader(client, settings, optional, pods).read(namespace, spec.from());
        Service service = Names.valid(name)
                ? client.services().inNamespace(namespace).withName(name).get()
                : null;
        Stream<Service> alternatives =
                service == null ? list("Service names", "Services", Service.class).stream() : Stream.empty();
        Map<String, List<String>> events = new HashMap<>();
        String ingress = Hop.Ingress.name();
        List<Ingress> ingresses = listIfAllowed(ingress, "Ingresses", Ingress.class);
        var classes = client.resources(IngressClass.class);
        DiagnosisInput input = new DiagnosisInput(
                namespace,
                name,
                service,
                alternatives.map(DiagnosisInput::nameOf).toList(),
                service == null ? List.of() : pods(service, pods),
                service == null ? List.of() : slices(),
                events,
                listIfAllowed(Gaps.BUDGETS, "PodDisruptionBudgets", PodDisruptionBudget.class),
                ingresses,
                ingresses.isEmpty()
                        ? List.of()
                        : optional.read(
                                ingress,
                                "the IngressClasses",
                                () -> classes.list().getItems(),
                                List.of()),
                answers,
                dataplanes,
                clients,
                clients.asked()
                        ? GatewayInput.NONE
                        : optional.read(
                                ingress,
                                "the Gateways and their routes",
                                () -> new GatewayInputReader(client, optional).read(namespace),
                                GatewayInput.NONE),
                trace,
                settings.standalone() || (dataplanes.isEmpty() && answers.isEmpty()) ? Map.of() : experiments(),
                now);
        input.unready().stream()
                .limit(UNREADY_EXPLAINED)
                .forEach(pod ->
                        events.put(nameOf(pod), optional.read("Events", "the Events", () -> warnings(pod), List.of())));
        return input;
    }

    /** By node, the experiment whose fault has been injected there and is not yet restored. */
    private Map<String, String> experiments() {
        return client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems().stream()
                .filter(run -> run.getSpec().injects()
                        && Condition.holds(run.getStatus().conditions(), ConditionType.Injected)
                        && !run.getStatus().settled())
                .flatMap(run -> run.getMetadata().getOwnerReferences().stream()
                        .map(owner -> Map.entry(run.getSpec().node(), owner.getKind() + "/" + owner.getName())))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (first, _) -> first));
    }

    private List<EndpointSlice> slices() {
        var slices = client.resources(EndpointSlice.class).inNamespace(namespace);
        return slices.withLabel(Names.SERVICE_NAME, spec.service()).list().getItems();
    }

    private <T extends HasMetadata> List<T> listIfAllowed(String check, String what, Class<T> kind) {
        return optional.read(check, "the " + what, () -> list(check, what, kind), List.of());
    }

    private <T extends HasMetadata> List<T> list(String check, String what, Class<T> kind) {
        return optional.list(
                check, what, OptionalReads.MOST, client.resources(kind).inNamespace(namespace));
    }

    /** The namespace's other pods serve only as clients and as hints, so fewer of those are read. */
    private List<Pod> pods(Service service, PodReader reader) {
        Map<String, String> selector = service.getSpec().getSelector();

        Map<String, Pod> pods = new HashMap<>();
        // Without a selector, any pod can be a backend.
        List<Pod> first = selector.isEmpty()
                ? reader.running(Hop.Readiness.name(), namespace, Map.of(), OptionalReads.MOST)
                : reader.running(Gaps.OTHER_PODS, namespace, Map.of(), MOST_OTHER_PODS);
        first.forEach(pod -> pods.put(nameOf(pod), pod));
        if (!selector.isEmpty() && first.size() > MOST_OTHER_PODS) {
            reader.running(Hop.Readiness.name(), namespace, selector, OptionalReads.MOST)
                    .forEach(pod -> pods.put(nameOf(pod), pod));
        }
        return pods.values().stream()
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
