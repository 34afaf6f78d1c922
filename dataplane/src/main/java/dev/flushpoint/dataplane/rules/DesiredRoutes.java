package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The rules that the API's Services and EndpointSlices call for on this node.
 *
 * @param firewalled the Services that have loadBalancerSourceRanges
 * @param endpoints the endpoint count of the larger family, summed by Service port as kube-proxy does
 */
public record DesiredRoutes(
        Map<Frontend, Route> routes, Set<InetAddress> clusterIps, List<String> firewalled, int endpoints) {

    public boolean uses(IpFamily family) {
        return routes.keySet().stream().anyMatch(frontend -> frontend.family() == family);
    }

    public Set<Frontend> frontendsOf(String service) {
        return routes.entrySet().stream()
                .filter(entry -> entry.getValue().service().equals(service))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    public Set<Difference> differences(KernelRoutes kernel) {
        IpFamily family = kernel.family();
        Set<Difference> found = new LinkedHashSet<>();
        kernel.missingHooks()
                .forEach(hook -> found.add(new Difference(
                        Difference.Kind.HOOK,
                        family,
                        null,
                        null,
                        "the %s hook %s is missing".formatted(family, hook.name()),
                        hook.nat())));
        routes.forEach((frontend, route) -> {
            if (frontend.family() == family) {
                Set<InetSocketAddress> actual = kernel.routes().getOrDefault(frontend, Set.of());
                route.fault(actual)
                        .ifPresent(fault -> found.add(new Difference(
                                actual.isEmpty() ? Difference.Kind.SERVICE : Difference.Kind.BACKEND,
                                family,
                                frontend,
                                route.service(),
                                route.service() + " at " + frontend + " " + fault)));
            }
        });
        kernel.routes().keySet().stream()
                .filter(frontend -> !routes.containsKey(frontend))
                .forEach(frontend -> found.add(new Difference(
                        Difference.Kind.ORPHAN, family, frontend, null, frontend + " has rules but no Service")));
        return found;
    }
}
