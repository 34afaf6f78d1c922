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
 * @param missingHooks the ways into kube-proxy's rules that are absent, and without which the routes are never used
 */
public record KernelRoutes(IpFamily family, Map<Frontend, Set<InetSocketAddress>> routes, List<Hook> missingHooks) {
    /** An entry point into kube-proxy's rules. Without one that does NAT, no Service is reached. */
    public record Hook(String name, boolean nat) {}
}
