package dev.flushpoint.agent.kube;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.rules.Frontend;
import io.fabric8.kubernetes.api.model.LoadBalancerIngress;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What kube-proxy uses of a Service.
 *
 * @param name as {@code namespace/name}
 * @param clusterIps none for a headless or an ExternalName Service
 * @param externalIps the external and load balancer addresses that kube-proxy must serve
 * @param proxiedIps load balancer addresses with ipMode Proxy, which kube-proxy ignores from 1.30
 * @param firewalled whether it has loadBalancerSourceRanges in force
 */
record ServiceInfo(
        String name,
        List<InetAddress> clusterIps,
        List<Port> ports,
        List<InetAddress> externalIps,
        List<InetAddress> proxiedIps,
        boolean localInside,
        boolean localOutside,
        boolean firewalled) {
    /** @param nodePort 0 if it has none */
    record Port(String name, Frontend.Protocol protocol, int number, int nodePort) {
        static Port of(ServicePort port) {
            return new Port(
                    requireNonNullElse(port.getName(), "").intern(),
                    Frontend.Protocol.valueOf(port.getProtocol()),
                    port.getPort(),
                    requireNonNullElse(port.getNodePort(), 0));
        }
    }

    static ServiceInfo of(Service service) {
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
                addresses(Stream.concat(spec.getExternalIPs().stream(), balancers.apply(false))),
                addresses(balancers.apply(true)),
                "Local".equals(spec.getInternalTrafficPolicy()),
                "Local".equals(spec.getExternalTrafficPolicy()),
                !spec.getLoadBalancerSourceRanges().isEmpty() && !ingresses.isEmpty());
    }

    private static List<InetAddress> addresses(Stream<String> texts) {
        return List.copyOf(texts.filter(InetAddresses::isInetAddress)
                .map(InetAddress::ofLiteral)
                .toList());
    }
}
