package dev.flushpoint.agent.inspect;

import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What an inspection needs besides its spec: the node's processes, and the API server. */
public interface InspectionContext {
    ProxyFinder proxies();

    PodNetwork.Finder pods();

    MonotonicClock clock();

    /** Reads one Service, and returns its desired routes on this node. */
    DesiredRoutes routesOf(ServiceRef service);

    /** Where the node's NodePorts are probed. */
    List<InetAddress> nodeAddresses();

    /** Reads another node's inspection. */
    Optional<NodeInspection> find(String name);

    /** Waits until other inspections have left these phases. Those that do not, or are gone, are left out. */
    default List<NodeInspectionStatus> awaitLeaving(List<String> inspections, Set<Phase> phases, Duration timeout) {
        Map<String, NodeInspectionStatus> left = new HashMap<>();
        clock().until(timeout, () -> {
            inspections.stream()
                    .filter(name -> !left.containsKey(name))
                    .forEach(name -> find(name)
                            .map(NodeInspection::getStatus)
                            .filter(status -> !phases.contains(status.phase()))
                            .ifPresent(status -> left.put(name, status)));
            return left.keySet().containsAll(inspections);
        });
        return List.copyOf(left.values());
    }

    /** Waits a moment for the backends' agents to begin, and returns the addresses at which they echo. */
    default Set<String> awaitEchoes(PacketSpec packets) {
        return awaitLeaving(packets.peers(), Set.of(Phase.Pending), Duration.ofSeconds(3)).stream()
                .flatMap(status -> status.echoing().stream())
                .collect(Collectors.toSet());
    }
}
