package dev.flushpoint.diagnosis.run;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PodRef;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the client pod, the cluster DNS, and the NetworkPolicies that apply between them and the Service. */
public record ClientInputReader(
        KubernetesClient client, DiagnosisSettings settings, OptionalReads optional, PodReader pods) {
    private static final int WORKLOAD_PODS = 5;
    private static final int CONTROLLER_PODS = 8;
    private static final NamespaceInput UNREAD = new NamespaceInput(Map.of(), List.of());

    private static final Set<String> POLICY_GROUPS = Set.of(
            "policy.networking.k8s.io", "cilium.io", "crd.projectcalico.org", "networking.k8s.aws", "crd.antrea.io");

    /** The pods that probes are sent from. */
    record Senders(@Nullable String name, String namespace, List<Pod> pods, Optional<String> problem) {
        static Senders none(String namespace) {
            return new Senders(null, namespace, List.of(), Optional.empty());
        }
    }

    /** @param own the diagnosis's namespace */
    Senders named(String own, PodRef from) {
        String namespace = requireNonNullElse(from.namespace(), own);
        String name = Text.printable(namespace + "/" + from.name());
        Supplier<List<Pod>> all = () ->
                Names.valid(namespace) ? pods.running("Pod names", namespace, Map.of(), OptionalReads.MOST) : List.of();
        if (from.workload() != null) {
            List<Pod> found = Clients.onePerNode(
                    all.get().stream()
                            .filter(pod -> Clients.belongsTo(pod, from.name()))
                            .toList(),
                    WORKLOAD_PODS);
            return new Senders(
                    name,
                    namespace,
                    found,
                    Optional.of("%s has no running pod in %s: for another namespace, write NAMESPACE/%1$s"
                                    .formatted(from.name(), namespace))
                            .filter(_ -> found.isEmpty()));
        }
        Pod pod = pods.named(namespace, from.name());
        // The diagnosis's readers may not learn the names of another namespace's pods from a hint.
        List<String> others = pod == null && (settings.standalone() || namespace.equals(own))
                ? all.get().stream().map(DiagnosisInput::nameOf).toList()
                : List.of();
        Optional<String> problem = ClientInput.problemWith(namespace, from.name(), pod, others);
        return new Senders(
                name,
                namespace,
                Optional.ofNullable(pod).stream().filter(_ -> problem.isEmpty()).toList(),
                problem);
    }

    /** The Ready pods behind an ingress controller's Service. */
    Senders controller(String own, ServiceRef ref) {
        var service = client.services().inNamespace(ref.namespace()).withName(ref.name());
        List<Pod> found = Clients.onePerNode(
                optional.read(
                        Hop.Controller.name(),
                        "the ingress controller's pods",
                        () -> readyPods(Hop.Controller, service.get()),
                        List.of()),
                CONTROLLER_PODS);
        return found.isEmpty()
                ? Senders.none(own)
                : new Senders(ref.qualifiedName(), ref.namespace(), found, Optional.empty());
    }

    ClientInput read(String serviceNamespace, Senders senders) {
        String namespace = senders.namespace();
        Optional<String> problem = senders.problem();
        String dnsCheck = Hop.DNS.name();
        String dnsName = settings.dnsService().isEmpty()
                ? optional.read(dnsCheck, "the cluster DNS's Service", () -> ClusterDns.find(client), ClusterDns.USUAL)
                : settings.dnsService();
        String[] parts = dnsName.split("/", 2);
        ServiceRef dns = new ServiceRef(parts[0], parts[1], null);
        var service = client.services().inNamespace(dns.namespace()).withName(dns.name());
        Service dnsService =
                optional.find(dnsCheck, "the cluster DNS's Service", service).orElse(null);
        Map<String, NamespaceInput> namespaces = new HashMap<>();
        for (String name :
                List.of(serviceNamespace, problem.isEmpty() ? namespace : serviceNamespace, dns.namespace())) {
            String check =
                    name.equals(serviceNamespace) || name.equals(namespace) ? Hop.NetworkPolicy.name() : dnsCheck;
            String what = "the namespace %s and its NetworkPolicies".formatted(name);
            namespaces.computeIfAbsent(name, _ -> optional.read(check, what, () -> namespace(client, name), UNREAD));
        }
        return new ClientInput(
                senders.name(),
                senders.pods(),
                problem.orElse(null),
                namespaces,
                dns,
                dnsService,
                optional.read(dnsCheck, "the cluster DNS's pods", () -> readyPods(Hop.DNS, dnsService), List.of()),
                settings.clusterDomain(),
                otherPolicyKinds());
    }

    /** Their policies can allow what a NetworkPolicy denies, and deny what it allows. */
    private List<String> otherPolicyKinds() {
        return client.getApiGroups().getGroups().stream()
                .filter(group -> POLICY_GROUPS.contains(group.getName()))
                .flatMap(group -> group.getVersions().stream()
                        .flatMap(version -> Stream.ofNullable(client.getApiResources(version.getGroupVersion())))
                        .flatMap(served -> served.getResources().stream())
                        .map(APIResource::getKind)
                        .filter(kind -> kind.matches("(?!Staged).*NetworkPolicy"))
                        .map(kind -> kind + "." + group.getName()))
                .distinct()
                .sorted()
                .toList();
    }

    /** Policies are not limited in number, since one that was left out could be the one that allows. */
    public static NamespaceInput namespace(KubernetesClient client, String name) {
        Namespace found = client.namespaces().withName(name).get();
        return new NamespaceInput(
                found == null ? Map.of() : found.getMetadata().getLabels(),
                client.resources(NetworkPolicy.class).inNamespace(name).list().getItems());
    }

    private List<Pod> readyPods(Hop hop, @Nullable Service service) {
        if (service == null || service.getSpec().getSelector().isEmpty()) {
            return List.of();
        }
        String namespace = service.getMetadata().getNamespace();
        return pods.running(hop.name(), namespace, service.getSpec().getSelector(), OptionalReads.MOST).stream()
                .filter(Readiness::isPodReady)
                .toList();
    }
}
