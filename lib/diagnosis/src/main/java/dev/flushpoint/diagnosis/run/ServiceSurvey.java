package dev.flushpoint.diagnosis.run;

import static java.util.stream.Collectors.groupingBy;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.DiagnosisSpecBuilder;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.TraceInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.route.RouteInput;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the checks that need only the API on every Service, from one listing of each kind. */
public final class ServiceSurvey {
    private static final int PODS_FOR_A_HINT = 20;

    private final KubernetesClient client;
    private final @Nullable String namespace;
    private final Map<String, List<Pod>> podsByLabel = new HashMap<>();
    private final Map<String, List<Pod>> pods;
    private final Map<String, List<EndpointSlice>> slices;
    private final Map<String, List<PodDisruptionBudget>> budgets;
    private final Map<String, List<Ingress>> ingresses;
    private final List<IngressClass> classes;
    private final OptionalReads reads = new OptionalReads(true);

    /** @param namespace null for all */
    public ServiceSurvey(KubernetesClient client, @Nullable String namespace) {
        this.client = client;
        this.namespace = namespace;
        pods = byNamespace(
                list(Pod.class).filter(pod -> !pod.getStatus().getPhase().matches("Succeeded|Failed")));
        pods.forEach((own, all) -> all.forEach(pod -> pod.getMetadata()
                .getLabels()
                .entrySet()
                .forEach(label -> podsByLabel
                        .computeIfAbsent(own + " " + label, _ -> new ArrayList<>())
                        .add(pod))));
        slices = list(EndpointSlice.class)
                .collect(groupingBy(slice -> slice.getMetadata().getNamespace() + "/"
                        + slice.getMetadata().getLabels().get(Names.SERVICE_NAME)));
        budgets = byNamespace(list(PodDisruptionBudget.class));
        ingresses = byNamespace(list(Ingress.class));
        classes = reads.read(
                Hop.Ingress.name(),
                "the IngressClasses",
                () -> OptionalReads.pages(client.resources(IngressClass.class)).toList(),
                List.of());
    }

    private <T extends HasMetadata> Stream<T> list(Class<T> kind) {
        return OptionalReads.pages(
                        namespace == null
                                ? client.resources(kind).inAnyNamespace()
                                : client.resources(kind).inNamespace(namespace))
                .map(object -> {
                    object.getMetadata().setManagedFields(List.of());
                    return object;
                });
    }

    private static <T extends HasMetadata> Map<String, List<T>> byNamespace(Stream<T> objects) {
        return objects.collect(groupingBy(object -> object.getMetadata().getNamespace()));
    }

    /** By Service, as NAMESPACE/NAME, its findings. Flushpoint's own are left out. */
    public SortedMap<String, List<DiagnosisStatus.Found>> findings() {
        ServiceDiagnosis apiOnly = new ServiceDiagnosis();
        apiOnly.getMetadata().setGeneration(1L);
        apiOnly.setSpec(DiagnosisSpecBuilder.builder().apiOnly(true).build());
        Gaps gaps = new Gaps("", reads.denied(), Map.of(), Set.of());
        SortedMap<String, List<DiagnosisStatus.Found>> found = new TreeMap<>();
        list(Service.class)
                .filter(service ->
                        !"flushpoint".equals(service.getMetadata().getLabels().get("app.kubernetes.io/name")))
                .forEach(service -> found.put(
                        DiagnosisInput.qualifiedNameOf(service),
                        CheckRunner.of(apiOnly, input(service), gaps).findings()));
        return found;
    }

    /** How many endpoints the cluster has in the larger address family, as far as the user may read. */
    public int endpoints() {
        Stream<EndpointSlice> all = namespace == null
                ? slices.values().stream().flatMap(List::stream)
                : reads.everywhere(namespace, client.resources(EndpointSlice.class));
        Map<String, Integer> byFamily = all.filter(slice -> slice.getEndpoints() != null)
                .collect(groupingBy(
                        EndpointSlice::getAddressType,
                        Collectors.summingInt(slice -> slice.getEndpoints().size())));
        return byFamily.values().stream().reduce(0, Math::max);
    }

    /** A Service is given only the pods that have its rarest label, so that the whole takes linear time. */
    private DiagnosisInput input(Service service) {
        String own = service.getMetadata().getNamespace();
        String name = DiagnosisInput.nameOf(service);
        List<Pod> candidates = service.getSpec().getSelector().entrySet().stream()
                .map(label -> podsByLabel.getOrDefault(own + " " + label, List.of()))
                .min(Comparator.comparingInt(List::size))
                .filter(found -> !found.isEmpty())
                .orElseGet(() -> pods.getOrDefault(own, List.of()).stream()
                        .limit(PODS_FOR_A_HINT)
                        .toList());
        ServiceRef reference = new ServiceRef(own, name, null);
        Request request = new Request(
                Way.direct(Target.ofService(name, null), reference, null, null),
                Request.Origin.Cluster,
                null,
                new TreeMap<>(),
                null,
                Duration.ZERO);
        ClientInput clients = new ClientInput(
                null,
                List.of(),
                null,
                Map.of(own, new ClientInput.NamespaceInput(Map.of(), List.of())),
                reference,
                null,
                List.of(),
                "",
                List.of());
        RouteInput routes = new RouteInput(
                ingresses.getOrDefault(own, List.of()), classes, List.of(), Map.of(), List.of(), List.of(), true);
        return new DiagnosisInput(
                own,
                name,
                service,
                List.of(),
                candidates,
                slices.getOrDefault(own + "/" + name, List.of()),
                Map.of(),
                budgets.getOrDefault(own, List.of()),
                request,
                new TreeMap<>(),
                Map.of(),
                clients,
                routes,
                new TraceInput(null, Map.of(), false),
                Map.of(),
                Instant.now());
    }
}
