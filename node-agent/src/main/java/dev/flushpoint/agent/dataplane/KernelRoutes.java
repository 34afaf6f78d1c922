package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.Family;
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
public record KernelRoutes(Family family, Map<Frontend, Set<InetSocketAddress>> routes, List<String> missingHooks) {}
