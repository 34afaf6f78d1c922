package dev.flushpoint.agent.experiment.fault;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the shared preflight found, and the agent's services that a kind may use.
 *
 * @param foundProxy null for a witness, whose node needs no kube-proxy
 * @param cleanups run when the NodeRun is over, last added first
 */
public record FaultContext(
        NodeRun run,
        AgentConfig config,
        KubernetesClient client,
        ProxyFinder finder,
        @Nullable KubeProxy foundProxy,
        KubernetesClusterApi cluster,
        ServiceChangeTracker services,
        List<ProbePath> paths,
        RepairCoordinator coordinator,
        MonotonicClock clock,
        AbortSignal abort,
        Deque<Runnable> cleanups) {
    public NodeRunSpec spec() {
        return run.getSpec();
    }

    public KubeProxy proxy() {
        return requireNonNull(foundProxy);
    }

    /** The desired routes at the time of the preflight. */
    public DesiredRoutes api() {
        return services.table();
    }

    /** The probed Service, as {@code namespace/name}. */
    public String service() {
        return spec().service().qualifiedName();
    }

    /** The address families in which the Service is probed. */
    public Set<IpFamily> families() {
        return paths.stream().map(ProbePath::family).collect(Collectors.toSet());
    }

    /** The chart's limit, which covers all trials together. */
    public Duration longestFault() {
        return Durations.parse(config.maxFaultDuration());
    }
}
