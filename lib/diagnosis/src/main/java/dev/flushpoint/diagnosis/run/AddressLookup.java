package dev.flushpoint.diagnosis.run;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.EditDistance;
import dev.flushpoint.diagnosis.request.Target;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the Services that an address leads to: as a ClusterIP, as a balancer's address, as a node's or as a backend's.
 */
final class AddressLookup {
    private final KubernetesClient client;
    private final OptionalReads reads;
    private final String namespace;
    private final Target target;
    private final List<String> addresses;

    /** Those that have one of the addresses, or that can be reached from outside. */
    private final List<Service> services;

    /** @param addresses the target's host, and what it resolves to */
    AddressLookup(
            KubernetesClient client, OptionalReads reads, String namespace, Target target, List<String> addresses) {
        this.client = client;
        this.reads = reads;
        this.namespace = namespace;
        this.target = target;
        this.addresses = addresses;
        services = reads.everywhere(namespace, client.services())
                .filter(service -> isExposed(service) || has(service.getSpec().getClusterIPs()))
                .toList();
    }

    private static boolean isExposed(Service service) {
        return service.getSpec().getType().matches("NodePort|LoadBalancer")
                || !service.getSpec().getExternalIPs().isEmpty();
    }

    List<Service> exposed() {
        return services.stream().filter(AddressLookup::isExposed).toList();
    }

    private boolean has(List<String> own) {
        return addresses.stream().anyMatch(address -> Addresses.among(address, own));
    }

    List<Way> ways() {
        List<Way> owners = new ArrayList<>();
        // Several Services can share a balancer's address, and that can be a node's too.
        List<Way> withPort = new ArrayList<>();
        for (Service service : services) {
            boolean inside = has(service.getSpec().getClusterIPs());
            if (inside
                    || has(Addresses.ofBalancer(service))
                    || has(service.getSpec().getExternalIPs())) {
                Destination to = inside ? Destination.ClusterIP : Destination.LoadBalancer;
                Way way = Way.direct(target, service, target.port(), to, null);
                owners.add(way);
                if (!way.portsOf(service).isEmpty()) {
                    withPort.add(way);
                }
            }
        }
        return Stream.<Supplier<List<Way>>>of(() -> withPort, this::atNodes, () -> owners, this::atPods)
                .map(Supplier::get)
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    private Optional<String> node() {
        return reads.read(
                "Nodes",
                "the Nodes",
                () -> OptionalReads.pages(client.nodes())
                        .filter(node -> has(Addresses.ofNode(node)))
                        .map(DiagnosisInput::nameOf)
                        .findFirst(),
                Optional.empty());
    }

    private List<Way> atNodes() {
        Integer port = target.portNumber();
        List<Way> ways = new ArrayList<>();
        for (Service service : port == null ? List.<Service>of() : services) {
            if (Objects.equals(port, service.getSpec().getHealthCheckNodePort())) {
                node().ifPresent(node -> ways.add(Way.direct(target, service, null, Destination.HealthCheck, node)));
            }
            service.getSpec().getPorts().stream()
                    .filter(own -> Objects.equals(port, own.getNodePort()))
                    .findFirst()
                    .ifPresent(own -> node().ifPresent(node -> ways.add(
                            Way.direct(target, service, new IntOrString(own.getPort()), Destination.NodePort, node))));
        }
        return ways;
    }

    /** A headless Service often stands beside a plain one with the same pods, and then gives way. */
    private List<Way> atPods() {
        if (target.form() != Target.Form.Address) {
            return List.of();
        }
        List<Pod> pods = reads.read(
                "Pods",
                "other namespaces' pods",
                () -> client.pods()
                        .inAnyNamespace()
                        .withField("status.podIP", target.host())
                        .list()
                        .getItems(),
                List.<Pod>of());
        List<Service> selecting = (pods.isEmpty()
                        ? OptionalReads.pages(client.pods().inNamespace(namespace))
                                .filter(pod -> has(DiagnosisInput.ips(pod).toList()))
                        : pods.stream())
                .flatMap(pod -> OptionalReads.pages(
                                client.services().inNamespace(pod.getMetadata().getNamespace()))
                        .filter(service -> leadsTo(service, pod)))
                .distinct()
                .toList();
        boolean anyPlain = selecting.stream()
                .anyMatch(service -> !"None".equals(service.getSpec().getClusterIP()));
        return selecting.stream()
                .filter(service -> !anyPlain || !"None".equals(service.getSpec().getClusterIP()))
                .map(service -> Way.direct(target, service, target.port(), Destination.Backend, target.host()))
                .toList();
    }

    private boolean leadsTo(Service service, Pod pod) {
        Map<String, String> selector = service.getSpec().getSelector();
        Integer port = target.portNumber();
        return !selector.isEmpty()
                && pod.getMetadata().getLabels().entrySet().containsAll(selector.entrySet())
                && (port == null
                        || service.getSpec().getPorts().stream()
                                .anyMatch(own -> own.getPort().equals(port)
                                        || DiagnosisInput.targetPort(own, pod).equals(Optional.of(port))));
    }

    /**
     * Says that nothing has the address, and what comes nearest.
     *
     * @param visible the Services that may be named
     */
    String nothingFits(Predicate<Service> visible) {
        Integer port = target.portNumber();
        Optional<String> node = node();
        List<String> nodePorts = services.stream()
                .filter(visible)
                .flatMap(service -> service.getSpec().getPorts().stream()
                        .filter(own -> own.getNodePort() != null)
                        .map(own -> Map.entry(own.getNodePort(), DiagnosisInput.qualifiedNameOf(service))))
                .sorted(Comparator.comparingInt(each -> Math.abs(each.getKey() - requireNonNullElse(port, 0))))
                .limit(3)
                .map(each -> "%d of %s".formatted(each.getKey(), each.getValue()))
                .toList();
        if (node.isPresent()) {
            return "%s is the node %s, and no Service has %s%s"
                    .formatted(
                            target.host(),
                            node.get(),
                            port == null ? "that address: add a NodePort" : "the NodePort " + port,
                            nodePorts.isEmpty() ? "" : ". The nearest are " + String.join(", ", nodePorts));
        }
        Optional<String> nearest = reads.everywhere(namespace, client.services())
                .filter(visible)
                .flatMap(service -> Stream.concat(
                                service.getSpec().getClusterIPs().stream(), Addresses.ofBalancer(service).stream())
                        .map(own -> Map.entry(own, DiagnosisInput.qualifiedNameOf(service))))
                .min(Map.Entry.comparingByKey(EditDistance.from(addresses.getLast())))
                .map(each -> ". The nearest is %s of %s".formatted(each.getKey(), each.getValue()));
        return "no Service, node or backend has the address %s, which may be that of one that is gone%s"
                .formatted(addresses.getLast(), nearest.orElse(""));
    }
}
