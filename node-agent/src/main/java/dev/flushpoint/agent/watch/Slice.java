package dev.flushpoint.agent.watch;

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
record Slice(String service, String addressType, List<Port> ports, List<Member> members) {
    record Port(String name, String protocol, int number) {}

    /** @param draining it terminates and still serves */
    record Member(
            InetAddress address,
            boolean ready,
            boolean draining,
            @Nullable String node,
            boolean hinted) {}

    static Slice of(EndpointSlice slice) {
        return new Slice(
                ExpectedRoutes.serviceOf(slice),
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
                        .map(Slice::member)
                        .toList());
    }

    private static Member member(Endpoint endpoint) {
        EndpointConditions conditions = requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
        return new Member(
                InetAddress.ofLiteral(endpoint.getAddresses().getFirst()),
                !Boolean.FALSE.equals(conditions.getReady()),
                !Boolean.FALSE.equals(conditions.getServing()) && Boolean.TRUE.equals(conditions.getTerminating()),
                endpoint.getNodeName() == null ? null : endpoint.getNodeName().intern(),
                endpoint.getHints() != null);
    }
}
