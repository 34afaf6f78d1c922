package dev.flushpoint.cli.base;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Reads the NodeDataplanes. The conditions of a node whose agent has stopped reporting become Unknown. */
public final class NodeDataplanes {
    private NodeDataplanes() {}

    /**
     * @param nodes those that should have an agent. One that has no NodeDataplane has an empty status.
     * @param leftOut by node, why the install puts no agent there
     */
    public record Coverage(List<NodeDataplane> nodes, Map<String, String> leftOut) {}

    /** A user who may not list Nodes sees only those with a NodeDataplane. Windows nodes are never listed. */
    public static Coverage read(KubernetesClient client) {
        Instant now = Instant.now();
        Optional<DaemonSet> set =
                Reads.ifAllowed(() -> Workloads.daemonSet(client, "agent")).flatMap(found -> found);
        var pods = set.isPresent()
                ? client.pods().inNamespace(set.get().getMetadata().getNamespace())
                : client.pods().inAnyNamespace();
        Optional<List<Pod>> agents = Reads.listIfAllowed(pods.withLabels(Names.labels("agent")));
        Optional<Set<String>> readyAgents = agents.map(all -> all.stream()
                .filter(Readiness::isPodReady)
                .map(pod -> pod.getMetadata().getName())
                .collect(Collectors.toSet()));
        Map<String, NodeDataplane> byNode = new TreeMap<>();
        var dataplanes = client.resources(NodeDataplane.class);
        for (NodeDataplane dataplane : dataplanes.list().getItems()) {
            DataplaneStatus status = dataplane.getStatus().asOf(now);
            String pod = status.agentPod();
            boolean away = pod != null
                    && readyAgents.filter(ready -> !ready.contains(pod)).isPresent()
                    && status.conditions().stream()
                            .anyMatch(condition -> condition.status() != Condition.Status.Unknown);
            String message = "The agent %s is gone or not Ready, so nothing is checked.".formatted(pod);
            dataplane.setStatus(away ? status.unknown(Reason.AgentAway, message, now) : status);
            byNode.put(dataplane.getMetadata().getName(), dataplane);
        }
        var linuxNodes = client.nodes().withLabelNotIn("kubernetes.io/os", "windows");
        // An agent stays on a node that gets a NoSchedule taint, and that node still counts.
        Set<String> hosts = agents.orElse(List.of()).stream()
                .map(pod -> pod.getSpec().getNodeName())
                .collect(Collectors.toSet());
        Map<String, String> leftOut = new TreeMap<>();
        for (Node node : Reads.listIfAllowed(linuxNodes).orElse(List.of())) {
            String name = node.getMetadata().getName();
            DataplaneStatus status =
                    byNode.computeIfAbsent(name, NodeDataplanes::unwatched).getStatus();
            if (!hosts.contains(name)
                    && (status.conditions().isEmpty() || status.agentIsAway() || agents.isPresent())) {
                set.flatMap(found -> Placement.of(found).excludes(node)).ifPresent(why -> leftOut.put(name, why));
            }
        }
        byNode.keySet().removeAll(leftOut.keySet());
        return new Coverage(List.copyOf(byNode.values()), leftOut);
    }

    /** Whether Flushpoint's CRDs are in the cluster. */
    public static boolean installed(KubernetesClient client) {
        return client.getApiResources(Names.GROUP + "/" + Names.VERSION) != null;
    }

    /** Ends the command if there is no such Node. A user who may not read Nodes passes. */
    public static void requireNode(KubernetesClient client, String node) {
        if (!Names.valid(node)
                || Reads.ifAllowed(() -> client.nodes().withName(node).get() == null)
                        .orElse(false)) {
            throw CliException.usage("there is no node '%s'. Choose one from 'kubectl get nodes'.".formatted(node));
        }
    }

    /** One node's NodeDataplane, as it is stored. */
    public static NodeDataplane require(KubernetesClient client, String node) {
        Optional<NodeDataplane> found = Reads.named(client, NodeDataplane.class, node);
        if (found.isEmpty()) {
            requireNode(client, node);
            throw CliException.other("no agent reports on %s. Install the chart, or run 'kubectl flushpoint nodes %s'."
                    .formatted(node, node));
        }
        return found.get();
    }

    /** FAILED if any condition is False, GOOD if all are True, and otherwise OTHER. */
    public static ExitCode health(NodeDataplane node) {
        List<Condition> conditions = node.getStatus().conditions();
        return ExitCode.ofStatus(conditions.stream().map(Condition::status).min(Comparator.naturalOrder()));
    }

    private static NodeDataplane unwatched(String node) {
        NodeDataplane empty = new NodeDataplane();
        empty.getMetadata().setName(node);
        return empty;
    }
}
