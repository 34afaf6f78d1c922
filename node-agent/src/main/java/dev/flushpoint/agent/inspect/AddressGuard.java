package dev.flushpoint.agent.inspect;

import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Decides whether an inspection may send to an address. It must lead to the inspected Service, and from there only to
 * that Service's own pods, so that a hand-written EndpointSlice cannot aim the agent elsewhere.
 *
 * @param routes the inspected Service's alone
 * @param pods the addresses of its pods
 */
record AddressGuard(DesiredRoutes routes, Set<InetAddress> pods) {
    static AddressGuard of(DesiredRoutes routes, List<String> podAddresses) {
        return new AddressGuard(
                routes,
                podAddresses.stream()
                        .map(InetAddress::ofLiteral)
                        .filter(ProbePath::allowed)
                        .collect(Collectors.toSet()));
    }

    boolean isOwnPod(InetSocketAddress backend) {
        return pods.contains(backend.getAddress());
    }

    /** A TCP address, with the backends that this node's rules may pick for it. */
    ProbeTarget target(PacketSpec.Entry entry) {
        return target(entry.to(), Frontend.backend(entry.address()), Tuple.TCP);
    }

    ProbeTarget target(Destination to, InetSocketAddress address, int protocol) {
        return new ProbeTarget(
                to,
                address,
                protocol,
                route(to, address, protocol).map(Route::allowed).orElse(Set.of()));
    }

    private Optional<Route> route(Destination to, InetSocketAddress address, int protocol) {
        return Frontend.candidates(protocol, address, _ -> to == Destination.NodePort)
                .filter(frontend -> switch (to) {
                    case ClusterIP, DNS, NodePort -> routes.assigned(frontend);
                    case LoadBalancer -> true;
                    case Backend, HealthCheck -> false;
                })
                .flatMap(frontend -> Stream.ofNullable(routes.routes().get(frontend)))
                .findFirst();
    }

    /** A balancer's address need not have a rule, and kube-proxy itself answers at the health check port. */
    boolean allows(ProbeTarget target) {
        boolean ofService = switch (target.to()) {
            case ClusterIP, NodePort ->
                route(target.to(), target.address(), target.protocol()).isPresent();
            case Backend, LoadBalancer, HealthCheck -> true;
            case DNS -> false;
        };
        return ofService
                && ProbePath.allowed(target.address().getAddress())
                && target.reachable().stream().allMatch(this::isOwnPod);
    }
}
