package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.Family;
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
public record ApiTable(Map<Frontend, Route> routes, List<String> firewalled, int endpoints) {

    public boolean uses(Family family) {
        return routes.keySet().stream().anyMatch(frontend -> frontend.family() == family);
    }

    public Set<Frontend> frontendsOf(String service) {
        return routes.entrySet().stream()
                .filter(entry -> entry.getValue().service().equals(service))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** A sentence for each way in which the kernel differs. */
    public Set<String> differences(ServiceTable kernel) {
        Set<String> found = new LinkedHashSet<>();
        kernel.missingHooks().forEach(hook -> found.add("the %s hook %s is missing".formatted(kernel.family(), hook)));
        routes.forEach((frontend, route) -> {
            if (frontend.family() == kernel.family()) {
                route.fault(kernel.routes().getOrDefault(frontend, Set.of()))
                        .ifPresent(fault -> found.add("%s at %s %s".formatted(route.service(), frontend, fault)));
            }
        });
        kernel.routes().keySet().stream()
                .filter(frontend -> !routes.containsKey(frontend))
                .forEach(frontend -> found.add(frontend + " has rules but no Service"));
        return found;
    }
}
