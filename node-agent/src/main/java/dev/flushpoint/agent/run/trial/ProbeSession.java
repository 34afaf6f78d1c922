package dev.flushpoint.agent.run.trial;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.RunStatusReporter;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** One trial's probes, through the steps that a faulted node and its witness share. */
record ProbeSession(
        Prober prober, NodeRunSpec order, RunStatusReporter report, AbortSignal stop, ProbeHistoryRecorder recorder) {
    ProbeSession(Prober prober, NodeRunSpec order, RunStatusReporter report, AbortSignal stop) {
        this(prober, order, report, stop, new ProbeHistoryRecorder(prober, report, order.pressure() != null));
    }

    /** Waits until every path has worked up to this moment, and says so unless the last check throws. */
    void baseline(long untilNanos, Runnable lastCheck) {
        while (!prober.allUpAt(untilNanos)) {
            check();
            recorder.tick();
            Poll.sleep(Duration.ofMillis(20));
        }
        lastCheck.run();
        check();
        String healthy = "Every probe of %s succeeded, on %d paths."
                .formatted(order.service().qualifiedName(), prober.results().size());
        report.claim(ConditionType.SteadyState, Condition.Status.True, Reason.BaselineHealthy, healthy);
        report.step(TimelineEvent.Kind.Baseline, healthy);
    }

    /** Throws if the fault must not be injected: the run was stopped, or an attempt has failed. */
    void check() {
        stop.check();
        prober.requireRunning();
        try {
            BaselineCheck.check(prober.results(), order.service().qualifiedName());
        } catch (Refusal unhealthy) {
            report.claim(
                    ConditionType.SteadyState,
                    Condition.Status.False,
                    unhealthy.reason(),
                    String.valueOf(unhealthy.getMessage()));
            throw unhealthy;
        }
    }

    /** Call it just before the fault. */
    void beginTrial() {
        prober.beginTrial();
        recorder.beginTrial();
    }

    /** Waits briefly for traffic to be steadily back, up to after this moment. */
    boolean steadySince(long nanoTime) {
        ProbeSettings settings = order.probesOrDefault();
        Duration streak = Collections.max(List.of(Duration.ofMillis(300), settings.intervalOrDefault()));
        return Poll.until(streak.plus(settings.timeoutOrDefault()).plusSeconds(2), () -> {
            recorder.tick();
            return prober.upFor(streak, nanoTime);
        });
    }

    /** What one node's probes saw of a trial, and how well they saw it. */
    record Observation(ProbeSummary sighting, ProbeCoverage coverage) {
        Observation and(Observation witness) {
            return new Observation(sighting.and(witness.sighting), coverage.and(witness.coverage));
        }
    }

    Observation finish(boolean trafficReturned) {
        prober.close();
        recorder.publish();
        prober.check();
        return new Observation(
                new ProbeSummary(
                        prober.outageMillis(),
                        prober.uncertainMillis(),
                        prober.controlDownMillis(),
                        trafficReturned,
                        prober.results()),
                prober.coverage(trafficReturned, recorder.runnablePerProcessor()));
    }
}
