package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import java.time.Duration;
import java.util.Collections;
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
        prober = Prober.withBaseline(context.paths(), spec.probesOrDefault(), pod, lifetime);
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
        prober.baselineProblem().ifPresent(problem -> {
            throw new Refusal(
                    Reason.BaselineUnhealthy,
                    "%s was unhealthy before the fault: %s"
                            .formatted(spec.service().qualifiedName(), problem));
        });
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
