package dev.flushpoint.agent.services;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.flushpoint.agent.services.EndpointSliceInfo.EndpointInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Bounds;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * The endpoints of one Service port in one family, chosen as kube-proxy chooses them.
 *
 * <p>Where several endpoints have one address and port, kube-proxy keeps one of them before it looks at conditions.
 * Which one depends on its version and on the order of a hash map, so the result is given as bounds.
 */
public final class Backends {
    /** From this minor version on, kube-proxy follows the hints for nodes. */
    static final int NODE_HINTS = 34;

    private final ListMultimap<InetSocketAddress, EndpointInfo> byAddress = ArrayListMultimap.create(8, 1);

    public Backends(Collection<EndpointSliceInfo> slices, ServiceInfo.Port port, IpFamily family) {
        for (EndpointSliceInfo slice : slices) {
            for (EndpointSliceInfo.Port own : slice.ports()) {
                if (family.name().equals(slice.addressType())
                        && own.protocol().equals(port.protocol().name())
                        && own.name().equals(port.name())) {
                    slice.endpoints()
                            .forEach(
                                    endpoint -> add(new InetSocketAddress(endpoint.address(), own.number()), endpoint));
                }
            }
        }
    }

    private void add(InetSocketAddress address, EndpointInfo endpoint) {
        if (!byAddress.containsEntry(address, endpoint)) {
            byAddress.put(address, endpoint);
        }
    }

    int count() {
        return byAddress.keySet().size();
    }

    public Bounds anywhere() {
        return usable(_ -> true);
    }

    public Bounds on(String node) {
        return usable(endpoint -> node.equals(endpoint.node()));
    }

    /** Those on a node, whatever their conditions. */
    Set<InetSocketAddress> placedOn(String node) {
        return surely(endpoint -> node.equals(endpoint.node()));
    }

    /** kube-proxy leaves the conntrack entries of all these alone. */
    Set<InetSocketAddress> serving() {
        return maybe(endpoint -> endpoint.ready() || endpoint.draining());
    }

    /**
     * The backends under a traffic policy of Cluster. Topology hints narrow only what is required, since a feature gate
     * or a missing annotation can make kube-proxy ignore them.
     */
    Bounds nearest(ProxyNode node, int minor) {
        Bounds all = anywhere();
        List<EndpointInfo> ready =
                byAddress.values().stream().filter(EndpointInfo::ready).toList();
        if (ready.stream().noneMatch(EndpointInfo::hinted)) {
            return all;
        }
        String zone = node.zone();
        if (zone == null || byAddress.size() > count()) {
            return new Bounds(Set.of(), all.allowed(), all.optional());
        }
        Set<InetSocketAddress> inZone =
                hintedFor(zone, EndpointInfo::forZones, ready).orElse(all.allowed());
        Set<InetSocketAddress> required = hintedFor(node.name(), EndpointInfo::forNodes, ready)
                .map(onNode -> minor >= NODE_HINTS ? onNode : Set.copyOf(Sets.intersection(onNode, inZone)))
                .orElse(inZone);
        return new Bounds(required, all.allowed(), false);
    }

    /** Hints apply only if every ready endpoint has one, and one of them is for this place. */
    private Optional<Set<InetSocketAddress>> hintedFor(
            String place, Function<EndpointInfo, List<String>> hints, List<EndpointInfo> ready) {
        return Optional.of(surely(
                        endpoint -> endpoint.ready() && hints.apply(endpoint).contains(place)))
                .filter(chosen -> !chosen.isEmpty() && ready.stream().map(hints).noneMatch(List::isEmpty));
    }

    /** The ready endpoints or, if there are none, the terminating endpoints that still serve. */
    private Bounds usable(Predicate<EndpointInfo> within) {
        Predicate<EndpointInfo> ready = within.and(EndpointInfo::ready);
        Set<InetSocketAddress> surelyReady = surely(ready);
        if (!surelyReady.isEmpty()) {
            return new Bounds(surelyReady, byAddress.size() == count() ? surelyReady : maybe(ready), false);
        }
        Predicate<EndpointInfo> serving = ready.or(within.and(EndpointInfo::draining));
        Set<InetSocketAddress> allowed = maybe(serving);
        return new Bounds(
                maybe(ready).isEmpty() ? surely(serving) : Set.of(),
                allowed,
                surely(serving).isEmpty() && !allowed.isEmpty());
    }

    /** The addresses that pass whichever of their endpoints kube-proxy keeps. */
    private Set<InetSocketAddress> surely(Predicate<EndpointInfo> test) {
        return addresses(endpoints -> endpoints.stream().allMatch(test));
    }

    private Set<InetSocketAddress> maybe(Predicate<EndpointInfo> test) {
        return addresses(endpoints -> endpoints.stream().anyMatch(test));
    }

    private Set<InetSocketAddress> addresses(Predicate<Collection<EndpointInfo>> test) {
        return Set.copyOf(Maps.filterValues(byAddress.asMap(), test::test).keySet());
    }
}
