package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec.Target;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PacketSpecBuilder;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.Request.Origin;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides which nodes a diagnosis inspects for one Service, and what each agent is asked. */
public record InspectionPlanner(DiagnosisInput input) {
    private static final int SAMPLE = 5;
    private static final int UNHEALTHY_NODES = 10;
    private static final int NODES_OF_A_REQUEST = 10;
    private static final int PODS_PROBED = 3;
    private static final int PODS_LISTED = 50;
    /** From one client. With this many, a loss of 2% goes unseen once in 180,000 times. */
    private static final int ATTEMPTS = 600;

    /**
     * The pods to probe: first one of each owner, newest owner first, since a new version is likeliest to be broken.
     */
    private List<Pod> probed() {
        return sample().limit(PODS_PROBED).toList();
    }

    private Stream<String> probedNodes() {
        return probed().stream().map(InspectionPlanner::nodeOf);
    }

    static String nodeOf(Pod pod) {
        return pod.getSpec().getNodeName();
    }

    /** After the owners comes one pod of each node, since a node's pods often fail together. */
    Stream<Pod> sample() {
        List<Pod> ready = input.readyBackends();
        return Stream.of(
                        DiagnosisInput.oneOfEachOwner(ready).reversed(), Clients.onePerNode(ready, ready.size()), ready)
                .flatMap(List::stream)
                .distinct();
    }

    /** The name of one node's inspection for a diagnosis. */
    String nameOf(String uid, String node) {
        return Names.withHash("inspection", uid + input.qualifiedName() + node);
    }

    /** The mark of a round's packets. It differs between diagnoses, and survives a restart of the operator. */
    int marker(String uid, int round) {
        return ((uid + input.qualifiedName()).hashCode() + round) & 0xffffff;
    }

    /**
     * Includes the probed pods' nodes, because only they can see which ports the pods listen on.
     *
     * @param chosen the nodes that spec.nodes matches, if it is set
     * @param others the nodes to take a sample from
     */
    public List<String> nodes(
            Optional<List<String>> chosen, Map<String, DataplaneStatus> dataplanes, List<String> others) {
        if (chosen.filter(List::isEmpty).isPresent() || input.clients().problem() != null) {
            return List.of();
        }
        Request request = input.request();
        Set<String> nodes = new LinkedHashSet<>();
        input.clients().pods().forEach(client -> nodes.add(nodeOf(client)));
        if (request.origin() == Origin.Outside) {
            Stream.ofNullable(request.way().place()).forEach(nodes::add);
            request.nodes().keySet().stream()
                    .filter(others::contains)
                    .limit(NODES_OF_A_REQUEST)
                    .forEach(nodes::add);
        }
        boolean sampled = request.origin() == Origin.Cluster;
        nodes.addAll(chosen.orElseGet(() -> sampled ? unhealthy(dataplanes) : List.of()));
        probedNodes().forEach(nodes::add);
        if (request.watched().isPositive() || (request.sendsGets() && request.origin() != Origin.Pod)) {
            sample().map(InspectionPlanner::nodeOf)
                    .distinct()
                    .limit(NODES_OF_A_REQUEST)
                    .forEach(nodes::add);
        }
        if (sampled && chosen.isEmpty()) {
            nodes.addAll(others.stream()
                    .filter(node -> !nodes.contains(node)
                            && !dataplanes
                                    .getOrDefault(node, DataplaneStatus.EMPTY)
                                    .agentIsAway())
                    .limit(Math.max(1, SAMPLE - nodes.size()))
                    .toList());
        }
        return List.copyOf(nodes);
    }

    private static List<String> unhealthy(Map<String, DataplaneStatus> dataplanes) {
        return dataplanes.entrySet().stream()
                .filter(node -> node.getValue().conditions().stream()
                        .anyMatch(condition -> condition.status() == Condition.Status.False))
                .sorted(Comparator.comparing(
                        node -> node.getValue().openIncidents().findAny().isEmpty()))
                .map(Map.Entry::getKey)
                .limit(UNHEALTHY_NODES)
                .toList();
    }

    /**
     * The nodes that the result can do without: they have no agent, they were asked only because they host a backend,
     * and a node that the spec chose has answered.
     */
    public static Set<String> dispensable(List<String> chosen, Set<String> answered, Set<String> withoutAgent) {
        return Collections.disjoint(chosen, answered)
                ? Set.of()
                : withoutAgent.stream().filter(node -> !chosen.contains(node)).collect(Collectors.toSet());
    }

    /**
     * By name, the inspection of each of these nodes.
     *
     * @param chosen the nodes that spec.nodes matches
     */
    public SequencedMap<String, NodeInspectionSpec> inspections(String uid, List<String> nodes, List<String> chosen) {
        Map<String, Pod> clients = new HashMap<>();
        nodes.forEach(node -> clientOn(node).ifPresent(pod -> clients.put(node, pod)));
        RequestPlanner requests = new RequestPlanner(input, nodes, clients.keySet());
        Request request = input.request();
        SequencedMap<String, NodeInspectionSpec> specs = new LinkedHashMap<>();
        for (String node : nodes) {
            PacketSpec packets = PacketSpecBuilder.builder()
                    .marker(marker(uid, 0))
                    .peers(Stream.concat(Stream.of(node), probedNodes())
                            .distinct()
                            .map(peer -> nameOf(uid, peer))
                            .toList())
                    .dnsService(input.clients().dns())
                    .client(Optional.ofNullable(clients.get(node))
                            .map(pod -> Clients.spec(pod, input))
                            .orElse(null))
                    .backends(
                            request.origin() == Origin.Outside
                                            || (request.origin() == Origin.Pod
                                                    && request.way().entersFromOutside())
                                    ? List.of()
                                    : targets(backendsFor(node), node)
                                            .limit(PacketSpec.MOST_ADDRESSES)
                                            .toList())
                    .podOnly(request.throughController()
                            || (request.origin() == Origin.Pod
                                    && (!chosen.contains(node) || request.way().entersFromOutside())))
                    .attempts(request.origin() == Origin.Pod && input.clients().single() ? ATTEMPTS : ATTEMPTS / 2)
                    .seconds((int) request.watched().toSeconds())
                    .everyBackend(input.readyBackends().stream().noneMatch(input::isAskedFor)
                            && (input.clients().asked()
                                    || nodes.stream()
                                            .filter(clients::containsKey)
                                            .findFirst()
                                            .equals(Optional.of(node))))
                    .watched(input.clients().pods().stream()
                            .flatMap(DiagnosisInput::ips)
                            .toList())
                    .ports(ports())
                    .entries(requests.entries(node))
                    .gets(requests.gets(node).orElse(null))
                    .build();
            specs.put(
                    nameOf(uid, node),
                    spec(
                            node,
                            targets(input.selects() ? probed() : List.of(), node)
                                    .limit(NodeInspectionSpec.MOST_TARGETS)
                                    .toList(),
                            packets));
        }
        return specs;
    }

    /** A backend on the client's own node takes another path than the others, so one of those comes first. */
    private List<Pod> backendsFor(String node) {
        Stream<Pod> local = sample().filter(pod -> node.equals(nodeOf(pod))).limit(1);
        return Stream.concat(local, sample()).distinct().limit(PODS_LISTED).toList();
    }

    /** Only the addresses that the client uses are probed, so that no other can decide the result. */
    private List<Integer> ports() {
        PodProbe.Destination to = input.request().way().to();
        return input.spec().getPorts().stream()
                .filter(_ -> to == null || to == PodProbe.Destination.ClusterIP)
                .flatMap(port -> Stream.concat(
                        Stream.of(port.getPort()), Stream.ofNullable(to == null ? port.getNodePort() : null)))
                .distinct()
                .toList();
    }

    NodeInspectionSpec spec(String node, List<Target> targets, PacketSpec packets) {
        List<String> pods = input.backends().stream()
                .flatMap(DiagnosisInput::ips)
                .limit(NodeInspectionSpec.MOST_PODS)
                .toList();
        ServiceRef service = new ServiceRef(input.namespace(), input.name(), null);
        return new NodeInspectionSpec(
                node,
                service,
                pods,
                targets,
                input.clients()
                        .dnsServer()
                        .filter(_ -> input.request().looksUpAName())
                        .orElse(null),
                input.clients().domain(),
                packets);
    }

    Stream<Target> targets(List<Pod> pods, String node) {
        List<String> families = input.spec().getIpFamilies();
        return pods.stream()
                .flatMap(pod -> input.spec().getPorts().stream()
                        .flatMap(port -> input.backendPort(port, pod).stream()
                                .flatMap(number -> DiagnosisInput.ips(pod, families)
                                        .map(ip -> target(pod, ip, number, port.getProtocol(), node)))))
                .distinct();
    }

    /** Only the agent on the pod's own node is given its container, and only if the pod's sockets are the kernel's. */
    static Target target(Pod pod, String ip, int port, String protocol, String node) {
        boolean local = node.equals(nodeOf(pod)) && !Clients.sandboxed(pod);
        return new Target(
                DiagnosisInput.nameOf(pod),
                ip,
                port,
                protocol,
                local ? Pods.runningContainer(pod).orElse(null) : null);
    }

    /**
     * The client's pod on this node. If no client is named, a plain pod of the Service's namespace that no
     * NetworkPolicy holds back, and that is not a backend if there is a choice.
     */
    private Optional<Pod> clientOn(String node) {
        if (input.request().origin() != Origin.Cluster || input.request().way().toController()) {
            return input.clients().on(node);
        }
        List<Pod> backends = input.backends();
        return input.pods().stream()
                .filter(pod -> node.equals(nodeOf(pod)) && Clients.plain(pod))
                .sorted(Comparator.comparing(backends::contains))
                .filter(pod ->
                        new ClientPolicies(input, pod).denials().findAny().isEmpty())
                .findFirst();
    }
}
