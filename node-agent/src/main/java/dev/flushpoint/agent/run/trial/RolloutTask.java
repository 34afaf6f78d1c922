package dev.flushpoint.agent.run.trial;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.Frontend;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.RunStatusReporter;
import dev.flushpoint.agent.run.preflight.Preflight;
import dev.flushpoint.agent.watch.EndpointRemovalTracker;
import dev.flushpoint.agent.watch.ServiceChangeTracker;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.rollout.RolloutSettings;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The run of a node that watches a rollout. The operator injects once every observer has its baseline; here there is nothing to undo. */
public record RolloutTask(NodeRunSpec order, RunStatusReporter report, AbortSignal stop) {
    private static final Duration TICK = Duration.ofMillis(10);
    private static final Duration SLACK = Duration.ofSeconds(30);

    public Termination carryOut(Preflight preflight) {
        RolloutRunSpec rollout = requireNonNull(order.rollout());
        Duration length = Collections.min(
                List.of(rollout.length(), Durations.parse(preflight.config().maxFaultDuration())));
        Duration lifetime = order.baselineOrDefault().plus(length).plus(SLACK);
        preflight.requireAllowed(order);
        try (KubeProxy proxy = preflight.finder().find();
                ServiceChangeTracker watch = preflight.cluster().watch(order)) {
            List<ProbePath> paths = watch.rolloutPaths(order);
            Map<GuardService, List<ProbePath>> guardPaths = watch.guardPaths(order);
            Preflight.checkConntrack(
                    Prober.entriesNeeded(paths, order.probesOrDefault()) * RolloutSettings.PODS_FOLLOWED);
            InetSocketAddress clusterIp = paths.getFirst().target().get();
            Frontend frontend = new Frontend(
                    paths.getFirst().family(), Frontend.Protocol.TCP, clusterIp.getAddress(), clusterIp.getPort());
            report.update(status -> status.planned(lifetime, proxy.info()));
            report.claim(
                    ConditionType.Accepted,
                    Condition.Status.True,
                    Reason.PreflightPassed,
                    "%s observes, with %s.".formatted(order.node(), proxy.info().describe()));
            if (order.onlyPlans()) {
                return Termination.of(Termination.Kind.Planned, Reason.DryRun, "A dry run touches nothing.");
            }
            // Under topology hints a node uses only some of the pods, and can show nothing about the others.
            Set<InetSocketAddress> routed =
                    proxy.dataplane(frontend.family()).read().table().routes().getOrDefault(frontend, Set.of());
            try (EndpointRemovalTracker pods =
                            new EndpointRemovalTracker(preflight.client(), order.service(), frontend.family(), routed);
                    PodRemovalMonitor leaving =
                            new PodRemovalMonitor(proxy, frontend, pods, order.probesOrDefault(), lifetime);
                    Prober prober = new Prober(paths, order.probesOrDefault(), null, lifetime);
                    GuardProbes guards = new GuardProbes(guardPaths, lifetime)) {
                observe(rollout.action(), length, leaving, new ProbeSession(prober, order, report, stop), guards);
            }
        }
        return stop.ending()
                .orElse(Termination.of(Termination.Kind.Measured, Reason.Verified, "The rollout was observed."));
    }

    private void observe(
            RolloutAction action,
            Duration length,
            PodRemovalMonitor leaving,
            ProbeSession probing,
            GuardProbes guards) {
        probing.baseline(System.nanoTime() + order.baselineOrDefault().toNanos(), guards::requireUp);
        probing.beginTrial();
        long start = System.nanoTime();
        while (Poll.since(start).compareTo(length) < 0
                && stop.ending().isEmpty()
                && !(leaving.finished(action) && leaving.allStopped())) {
            guards.tripped().ifPresent(stop::request);
            probing.prober().requireRunning();
            leaving.look();
            probing.recorder().tick();
            Poll.sleep(TICK);
        }
        ProbeSession.Observation observed = probing.finish(probing.steadySince(System.nanoTime()));
        report.update(status -> status.with(
                        leaving.trial(action, probing.prober().firstFailure(ProbePath::counts), observed.sighting()))
                .with(observed.coverage()));
    }
}
