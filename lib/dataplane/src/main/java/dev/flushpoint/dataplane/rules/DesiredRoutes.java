package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The rules that the API's Services and EndpointSlices call for on this node.
 *
 * @param firewalled the Services whose loadBalancerSourceRanges keep some client out
 * @param endpoints the endpoint count of the larger family, summed by Service port as kube-proxy does
 */
public record DesiredRoutes(
        Map<Frontend, Route> routes, Set<InetAddress> clusterIps, List<String> firewalled, int endpoints) {

    public boolean uses(IpFamily family) {
        return routes.keySet().stream().anyMatch(frontend -> frontend.family() == family);
    }

    /** The frontends that have a backend. */
    public Set<Frontend> served() {
        return Maps.filterValues(routes, route -> !route.allowed().isEmpty()).keySet();
    }

    /** True for ClusterIPs and NodePorts. An external IP is chosen by a user, and may belong to another Service. */
    public boolean assigned(Frontend frontend) {
        return frontend.address() == null || clusterIps.contains(frontend.address());
    }

    public Set<Frontend> frontendsOf(String service) {
        return routes.entrySet().stream()
                .filter(entry -> entry.getValue().service().equals(service))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** By Service, a rule that is not understood. Nothing is known of these Services, and they have no differences. */
    public NavigableMap<String, String> unknownRules(KernelRoutes kernel) {
        NavigableMap<String, String> found = new TreeMap<>();
        kernel.frontends().forEach((frontend, actual) -> {
            Route route = routes.get(frontend);
            if (route != null && actual.unknownRule() != null) {
                found.put(route.service(), actual.unknownRule());
            }
        });
        return found;
    }

    public Set<Difference> differences(KernelRoutes kernel) {
        IpFamily family = kernel.family();
        Set<Difference> found = new LinkedHashSet<>();
        for (KernelRoutes.Hook hook : kernel.missingHooks()) {
            String text = "the %s hook %s is missing".formatted(family, hook.name());
            found.add(new Difference(Difference.Kind.HOOK, family, null, null, text, hook.nat()));
        }
        // A missing hook takes these rules with it, and says more.
        for (String rule : found.isEmpty() ? kernel.missingShared() : List.<String>of()) {
            found.add(new Difference(
                    Difference.Kind.OPTION, family, null, null, "the %s %s is missing".formatted(family, rule)));
        }
        boolean nodePorts = kernel.settings().whyNoNodePorts(family).isEmpty();
        routes.forEach((frontend, route) -> {
            KernelRoute actual = kernel.at(frontend);
            if (frontend.family() == family
                    && actual.unknownRule() == null
                    && (nodePorts || frontend.address() != null)) {
                Optional<String> backends = route.backendFault(actual, kernel);
                Difference.Kind kind = backends.isEmpty()
                        ? Difference.Kind.OPTION
                        : actual.backends().isEmpty() ? Difference.Kind.SERVICE : Difference.Kind.BACKEND;
                backends.or(() -> route.optionFault(frontend, kernel))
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
