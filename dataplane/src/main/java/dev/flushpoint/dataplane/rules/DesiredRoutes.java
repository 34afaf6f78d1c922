package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Sets;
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
        for (KernelRoutes.Hook hook : kernel.missingHooks()) {
            String text = "the %s hook %s is missing".formatted(family, hook.name());
            found.add(new Difference(Difference.Kind.HOOK, family, null, null, text, hook.nat()));
        }
        routes.forEach((frontend, route) -> {
            if (frontend.family() == family) {
                Set<InetSocketAddress> actual = kernel.routes().getOrDefault(frontend, Set.of());
                Difference.Kind kind = actual.isEmpty() ? Difference.Kind.SERVICE : Difference.Kind.BACKEND;
                route.fault(actual)
                        .map(fault -> route.service() + " at " + frontend + " " + fault)
                        .ifPresent(text -> found.add(new Difference(kind, family, frontend, route.service(), text)));
            }
        });
        for (Frontend orphan : Sets.difference(kernel.routes().keySet(), routes.keySet())) {
            found.add(
                    new Difference(Difference.Kind.ORPHAN, family, orphan, null, orphan + " has rules but no Service"));
        }
        return found;
    }
}
