package dev.flushpoint.agent.services;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Bounds;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.RouteOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The routes of one Service port in one family, as one minor version of kube-proxy writes them. */
final class PortRoutes {
    private final ServiceInfo service;
    private final InetAddress clusterIp;
    private final ServiceInfo.Port port;
    private final Bounds cluster;
    private final Bounds local;
    private final Set<InetSocketAddress> serving;
    private final Set<InetSocketAddress> onThisNode;

    PortRoutes(
            ServiceInfo service,
            InetAddress clusterIp,
            ServiceInfo.Port port,
            Backends backends,
            ProxyNode node,
            int minor) {
        this.service = service;
        this.clusterIp = clusterIp;
        this.port = port;
        cluster = backends.nearest(node, minor);
        local = service.localInside() || service.localOutside() ? backends.on(node.name()) : Bounds.NONE;
        // Only UDP flows are checked against this.
        serving = port.protocol() == Frontend.Protocol.UDP ? backends.serving() : cluster.allowed();
        onThisNode = backends.placedOn(node.name());
    }

    Map<Frontend, Route> all(boolean readsIpMode) {
        Map<Frontend, Route> routes = new HashMap<>();
        BiConsumer<@Nullable InetAddress, Route> at = (address, route) -> {
            IpFamily family = IpFamily.of(clusterIp);
            if (address == null || IpFamily.of(address) == family) {
                int number = address == null ? port.nodePort() : port.number();
                routes.merge(new Frontend(family, port.protocol(), address, number), route, Route::or);
            }
        };
        at.accept(clusterIp, internal());
        service.externalIps().forEach(address -> at.accept(address, external(List.of(), List.of())));
        List<InetAddress> balancers = service.servedBalancerIps(readsIpMode);
        balancers.forEach(address -> at.accept(address, external(service.sourceRanges(), balancers)));
        if (port.nodePort() != 0) {
            at.accept(null, external(List.of(), List.of()));
        }
        return routes;
    }

    private Route internal() {
        if (!service.localInside()) {
            return route(cluster, options(false, null, null));
        }
        // With no local backend, IPVS falls back to the others if the port is also open to the outside.
        boolean mayFallBack = local.mayBeEmpty() && (port.nodePort() != 0 || service.hasExternalAddress());
        Bounds backends = mayFallBack ? new Bounds(Set.of(), local.or(cluster).allowed(), true) : local;
        return route(backends, options(false, local, null));
    }

    /** Under a Local policy, the node's and its pods' traffic still goes to every backend, except on IPVS. */
    private Route external(List<String> sourceRanges, List<InetAddress> balancers) {
        Bounds backends = service.localOutside()
                ? new Bounds(local.required(), local.or(cluster).allowed(), local.mayBeEmpty())
                : cluster;
        RouteOptions.Sources sources;
        try {
            sources = sources(sourceRanges, balancers);
        } catch (IllegalArgumentException acceptedOnlyByOlderApiServers) {
            return route(backends, null);
        }
        return route(backends, options(true, service.localOutside() ? local : null, sources));
    }

    private Route route(Bounds backends, @Nullable RouteOptions options) {
        return new Route(service.name(), backends, serving, service.resync() ? null : options);
    }

    private RouteOptions options(boolean external, @Nullable Bounds localOnly, RouteOptions.@Nullable Sources sources) {
        return new RouteOptions(external, cluster, localOnly, onThisNode, service.affinity(), sources);
    }

    private RouteOptions.@Nullable Sources sources(List<String> texts, List<InetAddress> balancers) {
        IpFamily family = IpFamily.of(clusterIp);
        AddressRanges ranges = AddressRanges.parse(family, texts);
        if (ranges.equals(AddressRanges.everyone(family))) {
            // An ipset cannot hold a /0, and what IPVS mode does about that differs by version.
            return new RouteOptions.Sources(AddressRanges.nobody(family), ranges);
        }
        List<String> own = balancers.stream().map(InetAddresses::toAddrString).toList();
        return ranges.isEmpty() ? null : new RouteOptions.Sources(ranges, AddressRanges.parse(family, own));
    }
}
