package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Frontend;
import io.fabric8.kubernetes.api.model.LoadBalancerIngress;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What kube-proxy uses of a Service.
 *
 * @param name as {@code namespace/name}
 * @param clusterIps none for a headless or an ExternalName Service
 * @param balancerIps the load balancer addresses that kube-proxy must serve
 * @param proxiedIps load balancer addresses with ipMode Proxy, which only a kube-proxy that does not read ipMode
 *     serves
 * @param labelledHeadless whether it has the label of a headless Service's slices, for which kube-proxy ignores it
 *     before 1.36
 * @param sourceRanges its loadBalancerSourceRanges
 * @param resync whether it is the resync Service, from which the agent removes a rule to force a sync
 * @param echo whether it is Flushpoint's echo Service
 */
public record ServiceInfo(
        String name,
        List<InetAddress> clusterIps,
        List<Port> ports,
        List<InetAddress> externalIps,
        List<InetAddress> proxiedIps,
        boolean localInside,
        boolean localOutside,
        boolean affinity,
        List<InetAddress> balancerIps,
        List<String> sourceRanges,
        boolean labelledHeadless,
        boolean resync,
        boolean echo) {
    /** @param nodePort 0 if it has none */
    public record Port(String name, Frontend.Protocol protocol, int number, int nodePort) {
        public static Port of(ServicePort port) {
            return new Port(
                    requireNonNullElse(port.getName(), "").intern(),
                    Frontend.Protocol.valueOf(port.getProtocol()),
                    port.getPort(),
                    requireNonNullElse(port.getNodePort(), 0));
        }
    }

    public static ServiceInfo of(Service service) {
        ServiceSpec spec = service.getSpec();
        List<LoadBalancerIngress> ingresses =
                service.getStatus() == null || service.getStatus().getLoadBalancer() == null
                        ? List.of()
                        : service.getStatus().getLoadBalancer().getIngress().stream()
                                .filter(ingress -> ingress.getIp() != null)
                                .toList();
        Function<Boolean, Stream<String>> balancers = proxied -> ingresses.stream()
                .filter(ingress -> "Proxy".equals(ingress.getIpMode()) == proxied)
                .map(LoadBalancerIngress::getIp);
        return new ServiceInfo(
                DesiredRoutesBuilder.serviceOf(service),
                addresses(spec.getClusterIPs().stream()),
                spec.getPorts().stream().map(Port::of).toList(),
                addresses(spec.getExternalIPs().stream()),
                addresses(balancers.apply(true)),
                "Local".equals(spec.getInternalTrafficPolicy()),
                "Local".equals(spec.getExternalTrafficPolicy()),
                "ClientIP".equals(spec.getSessionAffinity()),
                addresses(balancers.apply(false)),
                List.copyOf(spec.getLoadBalancerSourceRanges()),
                service.getMetadata().getLabels().containsKey(DirectReads.HEADLESS),
                service.getMetadata()
                        .getLabels()
                        .entrySet()
                        .containsAll(Names.labels("resync").entrySet()),
                service.getMetadata().getLabels().containsKey(Names.ECHO));
    }

    List<InetAddress> servedBalancerIps(boolean readsIpMode) {
        return readsIpMode || proxiedIps.isEmpty()
                ? balancerIps
                : Stream.concat(balancerIps.stream(), proxiedIps.stream()).toList();
    }

    /** Whether its loadBalancerSourceRanges keep any client from one of its load balancer addresses. */
    boolean firewalled() {
        return servedBalancerIps(false).stream()
                .map(IpFamily::of)
                .filter(family -> clusterIps.stream().map(IpFamily::of).anyMatch(family::equals))
                .anyMatch(this::keepsSomeoneOut);
    }

    /** kube-proxy applies each family's ranges alone, and lets everyone in where a family has none. */
    private boolean keepsSomeoneOut(IpFamily family) {
        try {
            AddressRanges ranges = AddressRanges.parse(family, sourceRanges);
            return !ranges.isEmpty() && !ranges.equals(AddressRanges.everyone(family));
        } catch (IllegalArgumentException unreadableRange) {
            return true;
        }
    }

    boolean hasExternalAddress() {
        return !(externalIps.isEmpty() && balancerIps.isEmpty() && proxiedIps.isEmpty());
    }

    /** Reads an address as kube-proxy does: 010.0.0.1 is 10.0.0.1, and so is ::ffff:10.0.0.1. Empty for "None". */
    static Optional<InetAddress> address(String text) {
        try {
            return Optional.of(InetAddress.ofLiteral(text));
        } catch (IllegalArgumentException noAddress) {
            return Optional.empty();
        }
    }

    private static List<InetAddress> addresses(Stream<String> texts) {
        return List.copyOf(texts.flatMap(text -> address(text).stream()).toList());
    }
}
