package dev.flushpoint.agent.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RunStatusReporter;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A probe session that sends real traffic, and puts its history into the run's status. */
public final class NetworkProbeSession implements ProbeSession {
    private final NodeRunSpec spec;
    private final MonotonicClock clock;
    private final ProbeHistoryRecorder recorder;
    private final Prober prober;
    private final GuardProbes guards;

    /**
     * @param pod the namespace for the paths that start in a pod
     * @param lifetime bounds the traffic of a run that is stuck
     */
    public NetworkProbeSession(
            FaultContext context,
            Task task,
            Map<GuardService, List<ProbePath>> guardPaths,
            @Nullable NetworkNamespace pod,
            Duration lifetime,
            RunStatusReporter report) {
        spec = context.spec();
        clock = context.clock();
        prober = new Prober(context.paths(), spec.probesOrDefault(), pod, lifetime);
        guards = new GuardProbes(guardPaths, lifetime, clock);
        recorder = new ProbeHistoryRecorder(prober, report, task.chartsConntrack(), clock);
    }

    @Override
    public Prober prober() {
        return prober;
    }

    @Override
    public boolean allUpAt(long time) {
        recorder.tick();
        return prober.allUpAt(time);
    }

    @Override
    public void requireHealthy() {
        prober.requireRunning();
        // Report the control probe first, because its failure explains the other failures.
        ProbeResult failed = prober.results().stream()
                .filter(result -> result.failures() > 0)
                .min(Comparator.comparing(result -> result.to() != ProbeResult.To.Backend))
                .orElse(null);
        if (failed != null) {
            String service = spec.service().qualifiedName();
            throw new Refusal(
                    Reason.BaselineUnhealthy,
                    "%s was unhealthy before the fault: %d of %d probes from %s failed. %s"
                            .formatted(service, failed.failures(), failed.sent(), failed.path(), advice(failed)));
        }
    }

    private static String advice(ProbeResult result) {
        if (result.httpErrors() > 0) {
            return "The status was not 2xx or 3xx: check spec.probes.httpPath.";
        }
        if (result.wrongResponder() > 0) {
            return "The answer was not HTTP, or did not come through kube-proxy's rules: check spec.probes.httpPath, and whether an eBPF data plane serves ClusterIPs here.";
        }
        if (result.timeouts() > 0) {
            return "They timed out: check for a NetworkPolicy that blocks this path, or raise spec.probes.timeout.";
        }
        return "They were refused or reset: check that the backends listen on the Service's targetPort.";
    }

    @Override
    public void requireGuardsUp() {
        guards.requireUp();
    }

    @Override
    public void beginTrial() {
        prober.beginTrial();
        recorder.beginTrial();
    }

    @Override
    public Optional<Termination> poll() {
        prober.requireRunning();
        recorder.tick();
        return guards.tripped();
    }

    @Override
    public boolean anyFailed() {
        return prober.anyFailed();
    }

    @Override
    public boolean steadySince(long time) {
        ProbeSettings settings = spec.probesOrDefault();
        Duration streak = Collections.max(List.of(Duration.ofMillis(300), settings.intervalOrDefault()));
        return clock.until(streak.plus(settings.timeoutOrDefault()).plusSeconds(2), () -> {
            recorder.tick();
            return prober.upFor(streak, time);
        });
    }

    @Override
    public Observation finish(boolean trafficReturned) {
        prober.close();
        recorder.publish();
        prober.check();
        return new Observation(
                prober.summary(trafficReturned), prober.coverage(trafficReturned, recorder.runnablePerProcessor()));
    }

    @Override
    public void close() {
        guards.close();
        prober.close();
    }
}
