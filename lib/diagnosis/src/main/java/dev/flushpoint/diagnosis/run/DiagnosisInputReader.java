package dev.flushpoint.diagnosis.run;

import static dev.flushpoint.diagnosis.input.DiagnosisInput.nameOf;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.TraceInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.route.RouteInput;
import dev.flushpoint.diagnosis.run.ClientInputReader.Senders;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what the checks need about one Service on a request's way. */
final class DiagnosisInputReader {
    private static final int MOST_OTHER_PODS = 500;
    private static final int UNREADY_EXPLAINED = 4;
    private static final int ENTRY_NODES = 50;

    private final KubernetesClient client;
    private final DiagnosisSettings settings;
    private final ServiceDiagnosis diagnosis;
    private final OptionalReads optional;
    private final Way way;
    private final String namespace;
    private final String name;

    private DiagnosisInputReader(
            KubernetesClient client,
            DiagnosisSettings settings,
            ServiceDiagnosis diagnosis,
            OptionalReads optional,
            Way way) {
        this.client = client;
        this.settings = settings;
        this.diagnosis = diagnosis;
        this.optional = optional;
        this.way = way;
        ServiceRef service = way.service();
        namespace = service == null ? diagnosis.getMetadata().getNamespace() : service.namespace();
        name = service == null ? "" : service.name();
    }

    /** For the Service that the diagnosis's target leads to. */
    static DiagnosisInputReader of(KubernetesClient client, DiagnosisSettings settings, ServiceDiagnosis diagnosis) {
        OptionalReads reads = new OptionalReads(settings.standalone());
        DiagnosisSpec spec = diagnosis.getSpec();
        Target target;
        try {
            target = Target.of(spec);
        } catch (IllegalArgumentException e) {
            Way none = Way.none(Target.ofService(spec.asked(), null), String.valueOf(e.getMessage()));
            return new DiagnosisInputReader(client, settings, diagnosis, reads, none);
        }
        List<String> addresses =
                spec.outside() == null ? List.of() : spec.outside().addresses();
        Way way = new WayFinder(client, reads, diagnosis.getMetadata().getNamespace(), target, spec.service(), true)
                .find(() -> addresses);
        return new DiagnosisInputReader(client, settings, diagnosis, reads, way);
    }

    /** For the Service of the ingress controller in front of this one, if there is one. */
    Optional<DiagnosisInputReader> controller() {
        return Optional.ofNullable(way.entry())
                .map(entry -> new DiagnosisInputReader(
                        client, settings, diagnosis, new OptionalReads(settings.standalone()), entry));
    }

    boolean reads(NodeInspectionSpec inspection) {
        return inspection.service().qualifiedName().equals(namespace + "/" + name);
    }

    /** By check, what the user may not read for it. */
    Map<String, String> denied() {
        return optional.denied();
    }

    DiagnosisInput read(
            SortedMap<String, NodeInspectionStatus> answers,
            Map<String, DataplaneStatus> dataplanes,
            TraceInput trace,
            @Nullable DiagnosisStatus controller,
            Instant now) {
        PodReader pods = new PodReader(client, optional);
        Service service = Names.valid(name)
                ? client.services().inNamespace(namespace).withName(name).get()
                : null;
        Stream<Service> alternatives =
                service == null ? list("Service names", "Services", Service.class).stream() : Stream.empty();
        List<ServicePort> ports = service == null ? List.of() : way.portsOf(service);
        Request request = request(service, ports, controller);
        if (service != null && !ports.isEmpty()) {
            service.getSpec().setPorts(ports);
        }
        Map<String, List<String>> events = new HashMap<>();
        DiagnosisInput input = new DiagnosisInput(
                namespace,
                name,
                service,
                alternatives.map(DiagnosisInput::nameOf).toList(),
                service == null ? List.of() : pods(service, pods),
                service == null ? List.of() : slices(),
                events,
                listIfAllowed(Gaps.BUDGETS, "PodDisruptionBudgets", PodDisruptionBudget.class),
                request,
                answers,
                dataplanes,
                clients(pods),
                routes(request),
                trace,
                settings.standalone() || (dataplanes.isEmpty() && answers.isEmpty()) ? Map.of() : experiments(),
                now);
        input.unready().stream()
                .limit(UNREADY_EXPLAINED)
                .forEach(pod ->
                        events.put(nameOf(pod), optional.read("Events", "the Events", () -> warnings(pod), List.of())));
        return input;
    }

    private Request request(@Nullable Service service, List<ServicePort> ports, @Nullable DiagnosisStatus controller) {
        DiagnosisSpec spec = diagnosis.getSpec();
        Request.Origin origin = way.routing() != null
                ? Request.Origin.Controller
                : spec.from() != null
                        ? Request.Origin.Pod
                        : way.entersFromOutside() ? Request.Origin.Outside : Request.Origin.Cluster;
        boolean entered = service != null
                && !Boolean.TRUE.equals(spec.apiOnly())
                && way.routing() == null
                && (way.entersFromOutside()
                        || (origin == Request.Origin.Cluster
                                && way.to() == null
                                && service.getSpec().getType().matches("NodePort|LoadBalancer")));
        // The plugin's machine connects only by TCP.
        boolean tcp = way.routing() != null
                || ports.isEmpty()
                || ports.stream().anyMatch(port -> port.getProtocol().equals("TCP"));
        OutsideView outside = tcp || spec.outside() == null
                ? spec.outside()
                : new OutsideView(spec.outside().addresses(), null, List.of());
        return new Request(
                way,
                origin,
                outside,
                entered
                        ? optional.read(Hop.Entry.name(), "the Nodes", this::entryNodes, new TreeMap<>())
                        : new TreeMap<>(),
                controller,
                Durations.parseOr(spec.duration(), Duration.ZERO));
    }

    /** The node that the target names, and the first of those that a balancer would use. */
    private SortedMap<String, List<String>> entryNodes() {
        Stream<Node> named = Stream.ofNullable(way.place())
                .flatMap(node -> Stream.ofNullable(client.nodes().withName(node).get()));
        Stream<Node> balanced = OptionalReads.pages(
                        client.nodes().withoutLabel("node.kubernetes.io/exclude-from-external-load-balancers"))
                .filter(Readiness::isNodeReady)
                .limit(ENTRY_NODES);
        return Stream.concat(named, balanced)
                .collect(
                        Collectors.toMap(DiagnosisInput::nameOf, Addresses::ofNode, (first, _) -> first, TreeMap::new));
    }

    private ClientInput clients(PodReader pods) {
        ClientInputReader reader = new ClientInputReader(client, settings, optional, pods);
        Optional<Senders> senders = way.routing() != null
                ? Optional.ofNullable(way.entry())
                        .map(Way::service)
                        .map(controller -> reader.controller(namespace, controller))
                : Optional.ofNullable(diagnosis.getSpec().from())
                        .map(from -> reader.named(diagnosis.getMetadata().getNamespace(), from));
        return reader.read(namespace, senders.orElse(Senders.none(namespace)));
    }

    private RouteInput routes(Request request) {
        if (way.routing() != null) {
            return way.routing().selected() == null
                    ? RouteInput.NONE
                    : way.routing().api();
        }
        return request.origin() == Request.Origin.Cluster && way.to() == null
                ? new RouteReader(client, optional, Hop.Ingress.name()).leadingTo(namespace, name)
                : RouteInput.NONE;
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
        return slices.withLabel(Names.SERVICE_NAME, name).list().getItems();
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
