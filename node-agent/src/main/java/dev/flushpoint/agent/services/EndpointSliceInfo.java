package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointHints;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.ForNode;
import io.fabric8.kubernetes.api.model.discovery.v1.ForZone;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What kube-proxy uses of an EndpointSlice.
 *
 * @param forOtherProxy whether it has the label service-proxy-name, for which kube-proxy ignores it before 1.36
 */
public record EndpointSliceInfo(
        String service, String addressType, List<Port> ports, List<EndpointInfo> endpoints, boolean forOtherProxy) {
    public record Port(String name, String protocol, int number) {}

    /**
     * @param draining the endpoint is terminating and still serving
     * @param forZones its topology hints for zones
     * @param forNodes those for nodes
     */
    public record EndpointInfo(
            InetAddress address,
            boolean ready,
            boolean draining,
            @Nullable String node,
            List<String> forZones,
            List<String> forNodes) {
        boolean hinted() {
            return !forZones.isEmpty() || !forNodes.isEmpty();
        }
    }

    /** The API server accepts a port of any number, and addresses with leading zeros, which are decimal. */
    public static EndpointSliceInfo of(EndpointSlice slice) {
        return new EndpointSliceInfo(
                DesiredRoutesBuilder.serviceOf(slice),
                slice.getAddressType().intern(),
                requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).stream()
                        .filter(port -> port.getPort() != null && port.getPort() > 0 && port.getPort() <= 0xffff)
                        .map(port -> new Port(
                                requireNonNullElse(port.getName(), "").intern(),
                                requireNonNullElse(port.getProtocol(), "TCP").intern(),
                                port.getPort()))
                        .toList(),
                requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                        .filter(_ -> !slice.getAddressType().equals("FQDN"))
                        .flatMap(endpoint ->
                                ServiceInfo.address(endpoint.getAddresses().getFirst())
                                        .map(address -> endpoint(address, endpoint))
                                        .stream())
                        .toList(),
                slice.getMetadata().getLabels().containsKey(DirectReads.OTHER_PROXY));
    }

    boolean hinted() {
        return endpoints.stream().anyMatch(EndpointInfo::hinted);
    }

    private static EndpointInfo endpoint(InetAddress address, Endpoint endpoint) {
        EndpointConditions conditions = requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
        EndpointHints hints = requireNonNullElse(endpoint.getHints(), new EndpointHints());
        return new EndpointInfo(
                address,
                !Boolean.FALSE.equals(conditions.getReady()),
                !Boolean.FALSE.equals(conditions.getServing()) && Boolean.TRUE.equals(conditions.getTerminating()),
                endpoint.getNodeName() == null ? null : endpoint.getNodeName().intern(),
                names(hints.getForZones().stream().map(ForZone::getName)),
                names(hints.getForNodes().stream().map(ForNode::getName)));
    }

    /** All endpoints without hints then share one empty list. */
    private static List<String> names(Stream<String> names) {
        return List.copyOf(names.map(String::intern).toList());
    }
}
