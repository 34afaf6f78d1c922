package dev.flushpoint.agent.services;

import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.flushpoint.api.Names;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Works out the routes that kube-proxy should have written on one node. */
public final class DesiredRoutesBuilder {
    /** From this minor version on, kube-proxy looks at one label of a Service and another of a slice, not at both. */
    private static final int ONE_LABEL_EACH = 36;
    /** The minor versions from which kube-proxy reads the same objects differently. */
    private static final List<Integer> VERSIONS = List.of(0, Backends.NODE_HINTS, ONE_LABEL_EACH);

    private final ProxyNode node;
    private final ServiceInfo service;
    private final Map<Frontend, Route> routes = HashMap.newHashMap(1);
    private final Map<IpFamily, Integer> endpoints = new EnumMap<>(IpFamily.class);

    /** One Service's part. */
    DesiredRoutesBuilder(ProxyNode node, ServiceInfo service, List<EndpointSliceInfo> slices) {
        this.service = service;
        this.node = node;
        add(slices);
    }

    public static DesiredRoutes of(
            ProxyNode node, Collection<ServiceInfo> services, Collection<EndpointSliceInfo> slices) {
        Map<String, List<EndpointSliceInfo>> byService =
                slices.stream().collect(Collectors.groupingBy(EndpointSliceInfo::service));
        return join(services.stream()
                .map(service ->
                        new DesiredRoutesBuilder(node, service, byService.getOrDefault(service.name(), List.of())))
                .toList());
    }

    static DesiredRoutes join(Collection<DesiredRoutesBuilder> parts) {
        Map<Frontend, Route> routes = HashMap.newHashMap(parts.size());
        Set<InetAddress> clusterIps = HashSet.newHashSet(parts.size());
        List<String> firewalled = new ArrayList<>();
        Map<IpFamily, Integer> endpoints = new EnumMap<>(IpFamily.class);
        for (DesiredRoutesBuilder part : parts) {
            // Two Services can claim one external address, and either may win.
            part.routes.forEach((frontend, route) -> routes.merge(frontend, route, Route::or));
            part.endpoints.forEach((family, count) -> endpoints.merge(family, count, Integer::sum));
            clusterIps.addAll(part.service.clusterIps());
            if (part.service.firewalled()) {
                firewalled.add(part.service.name());
            }
        }
        return new DesiredRoutes(
                routes,
                clusterIps,
                firewalled,
                endpoints.values().stream().max(Integer::compare).orElse(0));
    }

    /** The {@code namespace/name} of a Service, or of the Service that an EndpointSlice belongs to. */
    public static String serviceOf(HasMetadata object) {
        ObjectMeta metadata = object.getMetadata();
        return metadata.getNamespace() + "/"
                + (object instanceof Service
                        ? metadata.getName()
                        : metadata.getLabels().getOrDefault(Names.SERVICE_NAME, ""));
    }

    private void add(List<EndpointSliceInfo> slices) {
        boolean varies = service.labelledHeadless()
                || !service.proxiedIps().isEmpty()
                || slices.stream().anyMatch(slice -> slice.forOtherProxy() || slice.hinted());
        for (InetAddress clusterIp : service.clusterIps()) {
            IpFamily family = IpFamily.of(clusterIp);
            for (ServiceInfo.Port port : service.ports()) {
                Backends backends = new Backends(slices, port, family);
                endpoints.merge(family, backends.count(), Integer::sum);
                Map<Frontend, Route> ofPort = varies
                        ? byVariant(clusterIp, port, slices)
                        : new PortRoutes(service, clusterIp, port, backends, node, ONE_LABEL_EACH).all(true);
                ofPort.forEach((frontend, route) -> routes.merge(frontend, route, Route::or));
            }
        }
    }

    private Map<Frontend, Route> byVariant(
            InetAddress clusterIp, ServiceInfo.Port port, List<EndpointSliceInfo> slices) {
        Map<Route.Variant, Map<Frontend, Route>> written = new HashMap<>();
        Route ignored = new Route(service.name(), Set.of(), Set.of(), false);
        for (int minor : VERSIONS) {
            boolean bothLabels = minor < ONE_LABEL_EACH;
            List<EndpointSliceInfo> read = slices.stream()
                    .filter(slice -> !(bothLabels && slice.forOtherProxy()))
                    .toList();
            PortRoutes ofPort = new PortRoutes(
                    service, clusterIp, port, new Backends(read, port, IpFamily.of(clusterIp)), node, minor);
            for (boolean readsIpMode : List.of(false, true)) {
                written.put(
                        new Route.Variant(readsIpMode, minor),
                        bothLabels && service.labelledHeadless() ? Map.of() : ofPort.all(readsIpMode));
            }
        }
        return Maps.toMap(
                Iterables.concat(Iterables.transform(written.values(), Map::keySet)),
                frontend -> Route.ofVariants(ImmutableSortedMap.copyOf(
                        Maps.transformValues(written, each -> each.getOrDefault(frontend, ignored)))));
    }
}
