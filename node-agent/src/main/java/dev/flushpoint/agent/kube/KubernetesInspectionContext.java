package dev.flushpoint.agent.kube;

import dev.flushpoint.agent.inspect.InspectionContext;
import dev.flushpoint.agent.pod.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gives an inspection the real node and the real API server. */
public record KubernetesInspectionContext(
        KubernetesClusterApi cluster, ProxyFinder proxies, PodNetwork.Finder pods, MonotonicClock clock)
        implements InspectionContext {

    @Override
    public DesiredRoutes routesOf(ServiceRef service) {
        return cluster.routesOf(service.namespace(), service.name());
    }

    @Override
    public List<InetAddress> nodeAddresses() {
        return KubernetesClusterApi.internalAddresses(
                cluster.client().nodes().withName(cluster.node()).require());
    }

    @Override
    public List<NodeInspectionStatus> awaitLeaving(List<String> inspections, Set<Phase> phases, Duration timeout) {
        Map<String, NodeInspectionStatus> left = new HashMap<>();
        Set<String> awaited = new HashSet<>(inspections);
        clock.until(timeout, () -> {
            for (String name : List.copyOf(awaited)) {
                NodeInspection other = cluster.client()
                        .resources(NodeInspection.class)
                        .withName(name)
                        .get();
                if (other != null && !phases.contains(other.getStatus().phase())) {
                    left.put(name, other.getStatus());
                    awaited.remove(name);
                }
            }
            return awaited.isEmpty();
        });
        return List.copyOf(left.values());
    }
}
