package dev.flushpoint.agent.fault;

import dev.flushpoint.agent.dataplane.DesiredRoutes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.api.Family;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.LongFunction;

/**
 * What the preflight found, for a fault to start from.
 *
 * @param service the probed Service, as {@code namespace/name}
 * @param families those in which it is probed
 * @param changesSince the Services that have changed since a moment on the monotonic clock
 * @param longestFault the limit for all trials together
 */
public record FaultContext(
        String node,
        ProxyFinder finder,
        KubeProxy proxy,
        ClusterApi cluster,
        DesiredRoutes api,
        String service,
        Set<Family> families,
        LongFunction<List<String>> changesSince,
        Duration longestFault,
        RepairCoordinator interlock) {}
