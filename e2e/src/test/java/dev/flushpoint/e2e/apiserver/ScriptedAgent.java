package dev.flushpoint.e2e.apiserver;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskReport;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Answers NodeRuns as the agents would, and touches no node. A flush is never healed, so it lasts for its maxOutage and
 * misses its objective. A pressure does no harm. A run of any other kind waits until it is asked to end.
 */
final class ScriptedAgent implements AutoCloseable {
    private static final ProxyInfo PROXY =
            new ProxyInfo(ProxyInfo.Mode.nftables, null, "1.34.3", "5s", ProxyInfo.Source.configz);
    private static final long TABLE_SIZE = 100_000;
    private static final long PROBES = 10_000;

    private final SharedIndexInformer<NodeRun> runs = Lab.API
            .resources(NodeRun.class)
            .withLabel(Names.OPEN)
            .withLabelIn(Names.NODE, Lab.WORKERS.toArray(String[]::new))
            .inform();
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();

    ScriptedAgent() {
        thread.scheduleWithFixedDelay(
                () -> runs.getStore().list().forEach(ScriptedAgent::answer), 0, 50, TimeUnit.MILLISECONDS);
    }

    private static void answer(NodeRun cached) {
        NodeRunStatus next = next(cached);
        if (!next.equals(cached.getStatus())) {
            NodeRun run = Lab.API.getKubernetesSerialization().clone(cached);
            run.setStatus(next);
            try {
                Lab.API.resource(run).updateStatus();
            } catch (KubernetesClientException conflict) {
                // The informer will bring the newer version.
            }
        }
    }

    private static NodeRunStatus next(NodeRun run) {
        NodeRunStatus status = run.getStatus();
        NodeRunSpec spec = run.getSpec();
        if (status.phase() == Phase.Completed) {
            return status;
        }
        Optional<Termination> requested = run.requestedEnding();
        boolean injected = status.count(TimelineEvent.Kind.Injected) > 0;
        if (requested.isPresent()) {
            return injected ? restored(status, requested.get()) : status.untouched(requested.get(), Instant.now());
        }
        if (spec.flush() == null && spec.pressure() == null) {
            return status.in(Phase.Running);
        }
        if (spec.onlyPlans()) {
            return accepted(run)
                    .untouched(new Termination(Termination.Kind.Planned, "DryRun", "A dry run."), Instant.now());
        }
        if (!injected) {
            return injected(accepted(run));
        }
        Instant end = Instant.parse(status.timeline().getLast().time()).plus(length(spec));
        return Instant.now().isBefore(end)
                ? status
                : restored(measured(run), new Termination(Termination.Kind.Measured, "Measured", "Every trial ran."));
    }

    private static Duration length(NodeRunSpec spec) {
        return spec.pressure() != null
                ? spec.pressure().holdTime()
                : Durations.parse(requireNonNullElse(spec.flush().maxOutage(), "10s"));
    }

    private static NodeRunStatus accepted(NodeRun run) {
        NodeRunStatus status = run.getStatus()
                .in(Phase.Running)
                .planned(length(run.getSpec()), PROXY)
                .with(report(run.getSpec(), false))
                .with(event(TimelineEvent.Kind.Accepted));
        return satisfying(status, ConditionType.Accepted, Reason.PreflightPassed);
    }

    private static NodeRunStatus injected(NodeRunStatus status) {
        NodeRunStatus steady = satisfying(status, ConditionType.SteadyState, Reason.BaselineHealthy)
                .with(event(TimelineEvent.Kind.Baseline));
        return satisfying(steady, ConditionType.Injected, Reason.FaultInjected)
                .with(event(TimelineEvent.Kind.Injected));
    }

    private static NodeRunStatus measured(NodeRun run) {
        return run.getStatus()
                .with(report(run.getSpec(), true))
                .with(new ProbeCoverage(0, 100, true, 0, null))
                .with(event(TimelineEvent.Kind.Measured));
    }

    private static NodeRunStatus restored(NodeRunStatus status, Termination termination) {
        return satisfying(status, ConditionType.Restored, Reason.Verified)
                .with(event(TimelineEvent.Kind.Restored))
                .with(termination)
                .in(Phase.Completed);
    }

    private static TaskReport report(NodeRunSpec spec, boolean measured) {
        if (spec.pressure() != null) {
            long level = TABLE_SIZE * spec.pressure().fillPercent() / 100;
            Period healthy = new Period(level, 0, 0, PROBES, 0, 100L, 200L);
            PressureTrial trial = new PressureTrial(true, level, healthy, healthy, healthy, 0, true, probes(0, 0));
            return new PressureReport(
                    TABLE_SIZE, level, 0, "The table is large enough.", List.of(), measured ? trial : null);
        }
        long outage = length(spec).toMillis();
        FlushTrial trial = new FlushTrial(
                outage,
                0,
                0,
                true,
                outage,
                1L,
                RecoveredBy.Agent,
                RecoveryTrigger.Deadline,
                List.of(),
                null,
                probes(PROBES, outage));
        return new FlushReport(
                new Prediction(Prediction.Heals.Never, null, "The script says so.", false),
                new FlushPlan(List.of("nothing"), 1, 1, 1, null),
                Durations.parse(requireNonNullElse(spec.flush().recoverWithin(), "6s"))
                        .toMillis(),
                outage,
                measured ? List.of(trial) : List.of());
    }

    private static List<ProbeResult> probes(long timeouts, long outageMillis) {
        return List.of(new ProbeResult(
                ProbeResult.From.Host,
                ProbeResult.To.ClusterIP,
                ProbeResult.Flow.NewTCP,
                Family.IPv4,
                PROBES,
                timeouts,
                0,
                0,
                0,
                0,
                outageMillis,
                100L,
                200L));
    }

    private static NodeRunStatus satisfying(NodeRunStatus status, ConditionType type, Reason reason) {
        return status.with(new ConditionUpdate(type, Condition.Status.True, reason, "Scripted."), Instant.now());
    }

    private static TimelineEvent event(TimelineEvent.Kind kind) {
        return new TimelineEvent(kind, Instant.now().toString(), "Scripted.");
    }

    @Override
    public void close() {
        thread.close();
        runs.close();
    }
}
