package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the kernel does with one family's Service traffic.
 *
 * @param routes the backends that each frontend's rules lead to; never an empty set
 * @param missingHooks the absent entry points into kube-proxy's rules
 */
public record KernelRoutes(IpFamily family, Map<Frontend, Set<InetSocketAddress>> routes, List<Hook> missingHooks) {
    /** An entry point into kube-proxy's rules. If a NAT hook is missing, no Service can be reached. */
    public record Hook(String name, boolean nat) {}
}
