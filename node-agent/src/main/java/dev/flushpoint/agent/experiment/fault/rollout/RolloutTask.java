package dev.flushpoint.agent.experiment.fault.rollout;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.Trial;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.rollout.RolloutSettings;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Observes a rollout from this node. The operator injects the fault once every observing node has a baseline. */
final class RolloutTask implements Task {
    /** Room for the other nodes' baselines, and for traffic to settle at the end. */
    private static final Duration EXTRA_PROBE_TIME = Duration.ofSeconds(30);

    private final RolloutAction action;
    private final Duration length;

    /** Null in a dry run. */
    private final @Nullable PodRemovalMonitor removals;

    private @Nullable RolloutReport measured;

    RolloutTask(RolloutRunSpec rollout, FaultContext context) {
        NodeRunSpec spec = context.spec();
        action = rollout.action();
        length = Collections.min(List.of(rollout.length(), context.longestFault()));
        Prober.requireConntrackRoom(context.paths().size() * RolloutSettings.PODS_FOLLOWED, spec.probesOrDefault());
        removals = spec.onlyPlans()
                ? null
                : monitor(context, spec.longestBaseline().plus(length).plus(EXTRA_PROBE_TIME));
    }

    private static PodRemovalMonitor monitor(FaultContext context, Duration lifetime) {
        InetSocketAddress clusterIp = context.paths().getFirst().target().get();
        IpFamily family = IpFamily.of(clusterIp.getAddress());
        ProbeResult.Flow flow = context.paths().getFirst().flow();
        boolean udp = flow.opensUdpFlows();
        Frontend frontend = new Frontend(
                family,
                udp ? Frontend.Protocol.UDP : Frontend.Protocol.TCP,
                clusterIp.getAddress(),
                clusterIp.getPort());
        // Under topology hints a node uses only some of the pods, and can show nothing about the others.
        Set<InetSocketAddress> backends = context.proxy().backendsOf(frontend);
        EndpointRemovalTracker pods = new EndpointRemovalTracker(
                context.client(), context.spec().service(), family, backends, context.clock());
        context.cleanups().push(pods::close);
        ProbeSettings settings = context.spec().probesOrDefault();
        Optional<PinnedUdpFlows> flows = udp
                ? Optional.of(new PinnedUdpFlows(
                        clusterIp,
                        pods.followed().keySet(),
                        backends.size(),
                        settings.intervalOrDefault(),
                        context.clock()))
                : Optional.empty();
        flows.ifPresent(pinned -> context.cleanups().push(pinned::close));
        PodRemovalMonitor monitor = new PodRemovalMonitor(
                context.proxy(), frontend, pods, udp ? flow : ProbeResult.Flow.NewTCP, flows, settings, lifetime);
        context.cleanups().push(monitor::close);
        return monitor;
    }

    @Override
    public Duration maxDuration() {
        return length;
    }

    @Override
    public Trial prepare(Prober probes) {
        PodRemovalMonitor monitor = requireNonNull(removals);
        return new Trial() {
            @Override
            public boolean over(boolean probeFailed) {
                monitor.poll();
                return monitor.finished(action) && monitor.allStopped();
            }

            @Override
            public void measured(ProbeSummary summary) {
                measured = monitor.trial(action, probes.firstFailure(), summary);
            }
        };
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return measured == null ? status : status.with(measured);
    }
}
