package dev.flushpoint.agent.inspect;

import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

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
    public Optional<NodeInspection> find(String name) {
        return Optional.ofNullable(
                cluster.client().resources(NodeInspection.class).withName(name).get());
    }
}
