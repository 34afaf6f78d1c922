package dev.flushpoint.agent.watch;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Family;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The endpoints of one Service port in one family, chosen as kube-proxy chooses them. */
final class Backends {
    private final List<Entry> entries = new ArrayList<>();

    private record Entry(
            InetSocketAddress address,
            boolean ready,
            boolean draining,
            @Nullable String node,
            boolean hinted) {}

    Backends(Collection<EndpointSlice> slices, ServicePort port, Family family) {
        for (EndpointSlice slice : slices) {
            if (family.name().equals(slice.getAddressType())) {
                requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).stream()
                        .filter(own -> own.getPort() != null
                                && Objects.equals(own.getProtocol(), port.getProtocol())
                                && requireNonNullElse(own.getName(), "").equals(requireNonNullElse(port.getName(), "")))
                        .forEach(own -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of())
                                .forEach(endpoint -> entries.add(entry(endpoint, own.getPort()))));
            }
        }
    }

    private static Entry entry(Endpoint endpoint, int port) {
        EndpointConditions conditions = requireNonNullElse(endpoint.getConditions(), new EndpointConditions());
        return new Entry(
                new InetSocketAddress(
                        InetAddress.ofLiteral(endpoint.getAddresses().getFirst()), port),
                !Boolean.FALSE.equals(conditions.getReady()),
                !Boolean.FALSE.equals(conditions.getServing()) && Boolean.TRUE.equals(conditions.getTerminating()),
                endpoint.getNodeName(),
                endpoint.getHints() != null);
    }

    int count() {
        return entries.size();
    }

    /** Whether kube-proxy may narrow the choice to this node's zone. */
    boolean hinted() {
        return entries.stream().anyMatch(Entry::hinted);
    }

    Set<InetSocketAddress> anywhere() {
        return usable(_ -> true);
    }

    Set<InetSocketAddress> on(String node) {
        return usable(entry -> node.equals(entry.node));
    }

    /** The ready ones or, failing those, the terminating ones that still serve. */
    private Set<InetSocketAddress> usable(Predicate<Entry> within) {
        Set<InetSocketAddress> ready = addresses(within.and(Entry::ready));
        return ready.isEmpty() ? addresses(within.and(Entry::draining)) : ready;
    }

    private Set<InetSocketAddress> addresses(Predicate<Entry> wanted) {
        return entries.stream().filter(wanted).map(Entry::address).collect(Collectors.toUnmodifiableSet());
    }
}
