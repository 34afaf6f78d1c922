package dev.flushpoint.agent.kube;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What kube-proxy uses of an EndpointSlice. */
record EndpointSliceInfo(String service, String addressType, List<Port> ports, List<EndpointInfo> endpoints) {
    record Port(String name, String protocol, int number) {}

    /** @param draining the endpoint is terminating and still serving */
    record EndpointInfo(
            InetAddress address,
            boolean ready,
            boolean draining,
            @Nullable String node,
            boolean hinted) {}

    static EndpointSliceInfo of(EndpointSlice slice) {
        return new EndpointSliceInfo(
                DesiredRoutesBuilder.serviceOf(slice),
                slice.getAddressType().intern(),
                requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).stream()
                        .filter(port -> port.getPort() != null)
                        .map(port -> new Port(
                                requireNonNullElse(port.getName(), "").intern(),
                                requireNonNullElse(port.getProtocol(), "TCP").intern(),
                                port.getPort()))
                        .toList(),
                requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                        .filter(endpoint -> InetAddresses.isInetAddress(
                                endpoint.getAddresses().getFirst()))
                        .map(EndpointSliceInfo::endpoint)
                        .toList());
    }

    private static EndpointInfo endpoint(Endpoint endpoint) {
        EndpointConditions conditions = requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
        return new EndpointInfo(
                InetAddress.ofLiteral(endpoint.getAddresses().getFirst()),
                !Boolean.FALSE.equals(conditions.getReady()),
                !Boolean.FALSE.equals(conditions.getServing()) && Boolean.TRUE.equals(conditions.getTerminating()),
                endpoint.getNodeName() == null ? null : endpoint.getNodeName().intern(),
                endpoint.getHints() != null);
    }
}
