package dev.flushpoint.agent.watch;

import com.google.common.collect.Sets;
import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.dataplane.Frontend;
import dev.flushpoint.agent.dataplane.Route;
import dev.flushpoint.api.Family;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LoadBalancerIngress;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** Works out the routes that kube-proxy should have written on one node. */
final class ExpectedRoutes {
    static final String SERVICE_NAME = "kubernetes.io/service-name";

    private final String node;
    private final Map<Frontend, Route> routes = new HashMap<>();
    private final List<String> firewalled = new ArrayList<>();
    private final Map<Family, Integer> endpoints = new EnumMap<>(Family.class);

    private ExpectedRoutes(String node) {
        this.node = node;
    }

    static ApiTable of(String node, List<Service> services, List<EndpointSlice> slices) {
        Map<String, List<EndpointSlice>> byService =
                slices.stream().collect(Collectors.groupingBy(ExpectedRoutes::serviceOf));
        ExpectedRoutes expected = new ExpectedRoutes(node);
        services.forEach(service -> expected.add(service, byService.getOrDefault(serviceOf(service), List.of())));
        return new ApiTable(
                expected.routes,
                expected.firewalled,
                expected.endpoints.values().stream().max(Integer::compare).orElse(0));
    }

    /** The Service that an object is, or is a slice of, as {@code namespace/name}. */
    static String serviceOf(HasMetadata object) {
        ObjectMeta metadata = object.getMetadata();
        return metadata.getNamespace() + "/"
                + (object instanceof Service
                        ? metadata.getName()
                        : metadata.getLabels().get(SERVICE_NAME));
    }

    /** None for a headless or an ExternalName Service. */
    static List<InetAddress> clusterIps(Service service) {
        return service.getSpec().getClusterIPs().stream()
                .filter(InetAddresses::isInetAddress)
                .map(InetAddress::ofLiteral)
                .toList();
    }

    private void add(Service service, List<EndpointSlice> slices) {
        ServiceSpec spec = service.getSpec();
        if (!spec.getLoadBalancerSourceRanges().isEmpty() && !ingresses(service).isEmpty()) {
            firewalled.add(serviceOf(service));
        }
        for (InetAddress clusterIp : clusterIps(service)) {
            for (ServicePort port : spec.getPorts()) {
                Backends backends = new Backends(slices, port, Family.of(clusterIp));
                endpoints.merge(Family.of(clusterIp), backends.count(), Integer::sum);
                add(service, clusterIp, port, backends);
            }
        }
    }

    private void add(Service service, InetAddress clusterIp, ServicePort port, Backends backends) {
        ServiceSpec spec = service.getSpec();
        String name = serviceOf(service);
        Family family = Family.of(clusterIp);
        Frontend.Protocol protocol = Frontend.Protocol.valueOf(port.getProtocol());
        Set<InetSocketAddress> all = backends.anywhere();
        Set<InetSocketAddress> local = backends.on(node);
        Route cluster = new Route(name, backends.hinted() ? Set.of() : all, all, false);
        // Under a Local external policy, traffic from the node and its pods still goes to every backend, except on
        // IPVS.
        Route external = "Local".equals(spec.getExternalTrafficPolicy())
                ? new Route(name, local, Sets.union(all, local), local.isEmpty())
                : cluster;

        put(
                new Frontend(family, protocol, clusterIp, port.getPort()),
                "Local".equals(spec.getInternalTrafficPolicy()) ? new Route(name, local, local, false) : cluster);
        if (port.getNodePort() != null) {
            put(new Frontend(family, protocol, null, port.getNodePort()), external);
        }
        BiConsumer<String, Route> outside = (ip, route) -> {
            if (InetAddresses.isInetAddress(ip) && Family.of(InetAddress.ofLiteral(ip)) == family) {
                put(new Frontend(family, protocol, InetAddress.ofLiteral(ip), port.getPort()), route);
            }
        };
        spec.getExternalIPs().forEach(ip -> outside.accept(ip, external));
        // From 1.30, kube-proxy leaves alone the address of a load balancer that proxies.
        ingresses(service)
                .forEach(ingress -> outside.accept(
                        ingress.getIp(),
                        "Proxy".equals(ingress.getIpMode())
                                ? new Route(name, Set.of(), external.allowed(), true)
                                : external));
    }

    private static List<LoadBalancerIngress> ingresses(Service service) {
        return service.getStatus() == null || service.getStatus().getLoadBalancer() == null
                ? List.of()
                : service.getStatus().getLoadBalancer().getIngress().stream()
                        .filter(ingress -> ingress.getIp() != null)
                        .toList();
    }

    /** Two Services can claim one external address, and either may win. */
    private void put(Frontend frontend, Route route) {
        routes.merge(
                frontend,
                route,
                (first, second) ->
                        new Route(first.service(), Set.of(), Sets.union(first.allowed(), second.allowed()), true));
    }
}
