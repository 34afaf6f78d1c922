package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the kernel does with one family's Service traffic.
 *
 * @param frontends each frontend that has rules
 * @param missingHooks the absent entry points into kube-proxy's rules
 * @param missingShared the absent rules that masquerade, reject or filter for all Services
 */
public record KernelRoutes(
        IpFamily family,
        ProxySettings settings,
        Map<Frontend, KernelRoute> frontends,
        List<Hook> missingHooks,
        List<String> missingShared) {
    /** An entry point into kube-proxy's rules. If a NAT hook is missing, no Service can be reached. */
    public record Hook(String name, boolean nat) {
        /** @param present by name, whether each hook is there */
        public static List<Hook> missing(Map<String, Boolean> present) {
            return Maps.filterValues(present, there -> !there).keySet().stream()
                    .map(name -> new Hook(name, name.startsWith("nat ")))
                    .toList();
        }
    }

    /** The backends that each frontend's rules lead to; never an empty set. */
    public Map<Frontend, Set<InetSocketAddress>> routes() {
        return Maps.filterValues(
                Maps.transformValues(frontends, KernelRoute::backends), backends -> !backends.isEmpty());
    }

    /** For the comparison of one Service, in which a lost shared rule should show as what it does to that Service. */
    public KernelRoutes withoutSharedLosses() {
        return new KernelRoutes(
                family,
                settings,
                frontends,
                missingHooks.stream().filter(Hook::nat).toList(),
                List.of());
    }

    public KernelRoute at(Frontend frontend) {
        return frontends.getOrDefault(frontend, KernelRoute.NONE);
    }
}
