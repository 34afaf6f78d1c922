package dev.flushpoint.diagnosis;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec.Target;
import dev.flushpoint.api.node.DataplaneStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServicePort;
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
import org.jspecify.annotations.Nullable;

/** Decides which nodes a diagnosis inspects, and what each agent is asked. */
public record InspectionPlanner(DiagnosisInput input) {
    private static final int SAMPLE = 5;
    private static final int UNHEALTHY_NODES = 10;
    private static final int PODS_PROBED = 3;

    /**
     * The pods to probe: first one of each owner, newest owner first, since a new version is likeliest to be broken.
     */
    private List<Pod> probed() {
        return Stream.concat(DiagnosisInput.oneOfEachOwner(input.ready()).reversed().stream(), input.ready().stream())
                .distinct()
                .limit(PODS_PROBED)
                .toList();
    }

    /**
     * Includes the probed pods' nodes, because only they can see which ports the pods listen on.
     *
     * @param chosen the nodes that spec.nodes matches, if it is set
     * @param others the nodes to take a sample from
     */
    public List<String> nodes(
            Optional<List<String>> chosen, Map<String, DataplaneStatus> dataplanes, List<String> others) {
        if (chosen.filter(List::isEmpty).isPresent()) {
            return List.of();
        }
        Set<String> nodes = new LinkedHashSet<>(chosen.orElseGet(() -> dataplanes.entrySet().stream()
                .filter(node -> node.getValue().conditions().stream()
                        .anyMatch(condition -> condition.status() == Condition.Status.False))
                .sorted(Comparator.comparing(node -> node.getValue().incidents().stream()
                        .limit(1)
                        .noneMatch(incident -> incident.endedAt() == null)))
                .map(Map.Entry::getKey)
                .limit(UNHEALTHY_NODES)
                .toList()));
        probed().forEach(pod -> nodes.add(pod.getSpec().getNodeName()));
        if (chosen.isEmpty()) {
            nodes.addAll(others.stream()
                    .filter(node ->
                            !nodes.contains(node) && !agentIsAway(dataplanes.getOrDefault(node, DataplaneStatus.EMPTY)))
                    .limit(Math.max(1, SAMPLE - nodes.size()))
                    .toList());
        }
        return List.copyOf(nodes);
    }

    private static boolean agentIsAway(DataplaneStatus status) {
        return status.conditions().stream()
                .anyMatch(condition -> condition.reason().equals(Reason.AgentAway.name()));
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

    public NodeInspectionSpec inspectionSpec(String node, @Nullable String dnsServer, String domain) {
        Set<Target> targets = new LinkedHashSet<>();
        for (Pod pod : probed()) {
            String name = DiagnosisInput.nameOf(pod);
            boolean local = node.equals(pod.getSpec().getNodeName());
            String container = local ? Pods.runningContainer(pod).orElse(null) : null;
            for (ServicePort port : input.spec().getPorts()) {
                DiagnosisInput.targetPort(port, pod)
                        .ifPresent(number -> addresses(pod)
                                .forEach(ip ->
                                        targets.add(new Target(name, ip, number, port.getProtocol(), container))));
            }
        }
        List<String> pods = input.backends().stream()
                .flatMap(DiagnosisInput::ips)
                .limit(NodeInspectionSpec.MOST_PODS)
                .toList();
        List<Target> first =
                targets.stream().limit(NodeInspectionSpec.MOST_TARGETS).toList();
        ServiceRef service = new ServiceRef(input.namespace(), input.name(), null);
        return new NodeInspectionSpec(node, service, pods, first, dnsServer, domain);
    }

    private Stream<String> addresses(Pod pod) {
        List<String> families = input.spec().getIpFamilies();
        return DiagnosisInput.ips(pod)
                .filter(ip ->
                        families.contains(Family.of(InetAddress.ofLiteral(ip)).name()));
    }
}
