package dev.flushpoint.operator.node;

import dev.flushpoint.api.node.DataplaneStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetStatus;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Counts the nodes that should have a working agent and have none. */
final class UnwatchedNodes {
    private UnwatchedNodes() {}

    /**
     * The DaemonSet's status says how many nodes lack a pod. A NodeDataplane cannot, since it stays when a selector, an
     * affinity or a taint comes to leave its node out.
     */
    static long count(
            Optional<DaemonSet> agents, List<Pod> pods, Map<String, DataplaneStatus> dataplanes, Instant now) {
        Set<String> away = dataplanes.entrySet().stream()
                .filter(node -> node.getValue().asOf(now).agentIsAway())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
        if (agents.isEmpty()) {
            return away.size();
        }
        DaemonSetStatus status = agents.get().getStatus();
        long notWorking = pods.stream()
                .filter(pod -> !Readiness.isPodReady(pod)
                        || away.contains(pod.getSpec().getNodeName()))
                .count();
        return notWorking + status.getDesiredNumberScheduled() - status.getCurrentNumberScheduled();
    }
}
