package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec.Target;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Pod;
import java.net.InetAddress;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides which nodes a diagnosis inspects, and what each agent is asked. */
public record InspectionPlanner(DiagnosisInput input) {
    private static final int SAMPLE = 5;
    private static final int UNHEALTHY_NODES = 10;
    private static final int PODS_PROBED = 3;
    private static final int PODS_PROBED_FROM_A_POD = 10;

    /**
     * The pods to probe: first one of each owner, newest owner first, since a new version is likeliest to be broken.
     */
    private List<Pod> probed() {
        return sample().limit(PODS_PROBED).toList();
    }

    private Stream<String> withProbedNodes(String node) {
        return Stream.concat(
                Stream.of(node), probed().stream().map(pod -> pod.getSpec().getNodeName()));
    }

    private Stream<Pod> sample() {
        List<Pod> ready = input.readyBackends();
        return Stream.concat(DiagnosisInput.oneOfEachOwner(ready).reversed().stream(), ready.stream())
                .distinct();
    }

    /** The name of one node's inspection for a diagnosis. */
    public static String nameOf(String uid, String node) {
        return Names.withHash("inspection", uid + node);
    }

    /** The mark of a round's packets. It differs between diagnoses, and survives a restart of the operator. */
    static int marker(String uid, int round) {
        return (uid.hashCode() + round) & 0xffffff;
    }

    /**
     * Includes the probed pods' nodes, because only they can see which ports the pods listen on.
     *
     * @param chosen the nodes that spec.nodes matches, if it is set
     * @param others the nodes to take a sample from
     */
    public List<String> nodes(
            Optional<List<String>> chosen, Map<String, DataplaneStatus> dataplanes, List<String> others) {
        Pod client = input.clients().from();
        if (chosen.filter(List::isEmpty).isPresent() || input.clients().problem() != null) {
            return List.of();
        }
        if (client != null) {
            return Stream.concat(
                            withProbedNodes(client.getSpec().getNodeName()),
                            chosen.stream().flatMap(List::stream))
                    .distinct()
                    .toList();
        }
        Set<String> nodes = new LinkedHashSet<>(chosen.orElseGet(() -> dataplanes.entrySet().stream()
                .filter(node -> node.getValue().conditions().stream()
                        .anyMatch(condition -> condition.status() == Condition.Status.False))
                .sorted(Comparator.comparing(
                        node -> node.getValue().openIncidents().findAny().isEmpty()))
                .map(Map.Entry::getKey)
                .limit(UNHEALTHY_NODES)
                .toList()));
        probed().forEach(pod -> nodes.add(pod.getSpec().getNodeName()));
        if (chosen.isEmpty()) {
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

    /**
     * The nodes that the result can do without: they have no agent, they were asked only because they host a backend,
     * and a node that the spec chose has answered.
     */
    public static Set<String> dispensable(List<String> chosen, Set<String> answered, Set<String> withoutAgent) {
        return Collections.disjoint(chosen, answered)
                ? Set.of()
                : withoutAgent.stream().filter(node -> !chosen.contains(node)).collect(Collectors.toSet());
    }

    /** @param chosen whether spec.nodes matches this node */
    public NodeInspectionSpec inspectionSpec(String uid, String node, boolean chosen) {
        Optional<Pod> client = clientOn(node);
        // A backend on the client's own node takes another path than the others, so one of those comes first.
        Stream<Pod> local =
                sample().filter(pod -> node.equals(pod.getSpec().getNodeName())).limit(1);
        List<Pod> backends = Stream.concat(local, sample())
                .distinct()
                .limit(PODS_PROBED_FROM_A_POD)
                .toList();
        List<String> peers =
                withProbedNodes(node).distinct().map(peer -> nameOf(uid, peer)).toList();
        PacketSpec packets = new PacketSpec(
                marker(uid, 0),
                peers,
                input.clients().dns(),
                client.map(pod -> Clients.spec(pod, input)).orElse(null),
                targets(backends, node).toList(),
                input.clients().asked() && !chosen,
                null);
        return spec(node, targets(input.selects() ? probed() : List.of(), node).toList(), packets);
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
                input.clients().dnsServer().orElse(null),
                input.clients().domain(),
                packets);
    }

    private Stream<Target> targets(List<Pod> pods, String node) {
        return pods.stream()
                .flatMap(pod -> input.spec().getPorts().stream()
                        .flatMap(port -> input.backendPort(port, pod).stream()
                                .flatMap(number ->
                                        addresses(pod).map(ip -> target(pod, ip, number, port.getProtocol(), node)))))
                .distinct()
                .limit(NodeInspectionSpec.MOST_TARGETS);
    }

    /** Only the agent on the pod's own node is given its container, and only if the pod's sockets are the kernel's. */
    static Target target(Pod pod, String ip, int port, String protocol, String node) {
        boolean local = node.equals(pod.getSpec().getNodeName()) && !Clients.sandboxed(pod);
        return new Target(
                DiagnosisInput.nameOf(pod),
                ip,
                port,
                protocol,
                local ? Pods.runningContainer(pod).orElse(null) : null);
    }

    private Stream<String> addresses(Pod pod) {
        List<String> families = input.spec().getIpFamilies();
        return DiagnosisInput.ips(pod)
                .filter(ip ->
                        families.contains(Family.of(InetAddress.ofLiteral(ip)).name()));
    }

    /**
     * The pod that spec.from names, if it is on this node. Without spec.from, a plain pod of the Service's namespace
     * that no NetworkPolicy holds back, and that is not a backend if there is a choice.
     */
    private Optional<Pod> clientOn(String node) {
        if (input.clients().asked()) {
            return Optional.ofNullable(input.clients().from())
                    .filter(_ -> input.clients().isOn(node));
        }
        List<Pod> backends = input.backends();
        return input.pods().stream()
                .filter(pod -> node.equals(pod.getSpec().getNodeName()) && Clients.plain(pod))
                .sorted(Comparator.comparing(backends::contains))
                .filter(pod ->
                        new ClientPolicies(input, pod).denials().findAny().isEmpty())
                .findFirst();
    }
}
