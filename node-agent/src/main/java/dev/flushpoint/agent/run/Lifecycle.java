package dev.flushpoint.agent.run;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.fault.Fault;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Step;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jboss.logging.Logger;

/** One run: preflight, then for each trial baseline, inject, observe, restore, verify and report. */
final class Lifecycle {
    private static final Logger LOG = Logger.getLogger(Lifecycle.class);
    private static final Duration TICK = Duration.ofMillis(5);
    /** The part of an injection's own duration that does not come out of the hold. */
    private static final Duration INJECTION_ALLOWANCE = Duration.ofSeconds(1);

    private final NodeRun run;
    private final NodeRunSpec order;
    private final Journal journal;
    private final RunReport report;
    private final Stop stop;
    private final Duration timeout;

    Lifecycle(NodeRun run, Journal journal, RunReport report, Stop stop) {
        this.run = run;
        this.order = run.getSpec();
        this.journal = journal;
        this.report = report;
        this.stop = stop;
        this.timeout = order.probesOrDefault().timeoutOrDefault();
    }

    /** Returns only when the node is clean. */
    void run(Preflight preflight) {
        try (Prepared prepared = preflight.check(run, stop)) {
            report.complete(carryOut(prepared));
        } catch (Refusal refusal) {
            report.complete(Ending.of(Ending.Kind.Refused, refusal.reason(), String.valueOf(refusal.getMessage())));
        } catch (Stop.Requested requested) {
            report.complete(stop.ending().orElseThrow());
        } catch (RuntimeException e) {
            LOG.errorf(e, "%s failed", run.getMetadata().getName());
            report.complete(Ending.of(
                    Ending.Kind.Error,
                    Reason.AgentFailed,
                    "The agent failed: %s.".formatted(requireNonNullElse(e.getMessage(), e.toString()))));
        }
    }

    private Ending carryOut(Prepared prepared) {
        Fault fault = prepared.fault();
        String accepted = "%s passed the preflight, with %s."
                .formatted(order.node(), prepared.proxy().info().describe());
        report.update(status -> fault.report(status.planned(
                longestTrial(prepared).multipliedBy(fault.trials()),
                prepared.proxy().info())));
        report.claim(ConditionType.Accepted, Condition.Status.True, Reason.PreflightPassed, accepted);
        report.step(Step.Kind.Accepted, accepted);
        if (order.onlyPlans()) {
            return Ending.of(Ending.Kind.Planned, Reason.DryRun, "A dry run touches nothing.");
        }
        for (int trial = 0; trial < fault.trials() && report.status().ending() == null; trial++) {
            report.update(status -> status.in(Phase.Running));
            try (Prober probes =
                    new Prober(prepared.paths(), order.probesOrDefault(), prepared.pod(), longestTrial(prepared))) {
                trial(prepared, probes);
            }
        }
        return Ending.of(Ending.Kind.Measured, Reason.Verified, "Every trial ran.");
    }

    /** Room for a stagger, and for two of kube-proxy's timers while verifying. */
    private Duration longestTrial(Prepared prepared) {
        return order.baselineOrDefault()
                .plus(prepared.fault().hold())
                .plus(timeout.multipliedBy(4))
                .plus(prepared.proxy().timerTime().multipliedBy(3));
    }

    private void trial(Prepared prepared, Prober probes) {
        Fault fault = prepared.fault();
        baseline(prepared, probes);
        Injection injection = fault.prepare();
        checkBaseline(probes);
        long latest = System.nanoTime() + fault.hold().plus(INJECTION_ALLOWANCE).toNanos();
        journal.write(new Journal.Entry(
                Journal.FORMAT, run.getMetadata().getName(), run.getMetadata().getUid(), latest, injection.undo()));

        try (Restorer restorer = injection.restorer()) {
            Restoration restoration = new Restoration(restorer, journal, report);
            try {
                Injection.End end;
                try {
                    end = hold(injection, probes, fault.hold(), latest);
                } finally {
                    restoration.putBack();
                }
                long restoredAt = System.nanoTime();
                report.step(Step.Kind.Recovered, injection.recovered(end));
                injection.measured(probes, awaitTraffic(probes, restoration, restoredAt));
                report.update(fault::report);
            } finally {
                restoration.verify();
            }
        }
    }

    private void baseline(Prepared prepared, Prober probes) {
        long end = System.nanoTime() + order.baselineOrDefault().toNanos();
        long staggered = end + prepared.fault().stagger(end).toNanos();
        while (!probes.upFor(Duration.ZERO, staggered)) {
            checkBaseline(probes);
            Poll.sleep(TICK.multipliedBy(4));
        }
        prepared.recheck().run();
        String healthy = "Every probe of %s succeeded for %s, on %d paths."
                .formatted(
                        order.service().qualifiedName(),
                        Durations.format(order.baselineOrDefault()),
                        prepared.paths().size());
        report.claim(ConditionType.SteadyState, Condition.Status.True, Reason.BaselineHealthy, healthy);
        report.step(Step.Kind.Baseline, healthy);
    }

    private void checkBaseline(Prober probes) {
        stop.check();
        probes.check();
        try {
            Baseline.check(probes.results(), order.service().qualifiedName());
        } catch (Refusal unhealthy) {
            report.claim(
                    ConditionType.SteadyState,
                    Condition.Status.False,
                    unhealthy.reason(),
                    String.valueOf(unhealthy.getMessage()));
            throw unhealthy;
        }
    }

    /** Injects and observes. Nothing in here waits for the API server. */
    private Injection.End hold(Injection injection, Prober probes, Duration hold, long latest) {
        report.claim(
                ConditionType.Restored,
                Condition.Status.False,
                Reason.FaultInjected,
                "The fault is in place, for at most %s.".formatted(Durations.about(hold.toMillis())));
        String done = injection.inject();
        long deadline = System.nanoTime() + Math.min(hold.toNanos(), latest - System.nanoTime());
        report.claim(ConditionType.Injected, Condition.Status.True, Reason.FaultInjected, done);
        report.step(Step.Kind.Injected, done);
        while (System.nanoTime() - deadline < 0) {
            if (stop.ending().isPresent()) {
                report.end(stop.ending().get());
                return Injection.End.ABORT;
            }
            probes.check();
            if (injection.over(probes)) {
                return Injection.End.BY_ITSELF;
            }
            Poll.sleep(Duration.ofNanos(Math.min(TICK.toNanos(), deadline - System.nanoTime())));
        }
        return Injection.End.DEADLINE;
    }

    /** Probes until traffic is steadily back. Restored rules can lead to backends that are gone, until kube-proxy syncs. */
    private boolean awaitTraffic(Prober probes, Restoration restoration, long restoredAt) {
        boolean returned = steadySince(probes, restoredAt);
        if (!returned) {
            restoration.verify();
            returned = steadySince(probes, System.nanoTime());
        }
        probes.close();
        probes.check();
        return returned;
    }

    private boolean steadySince(Prober probes, long nanoTime) {
        Duration streak = Collections.max(
                List.of(Duration.ofMillis(300), order.probesOrDefault().intervalOrDefault()));
        return Poll.until(streak.plus(timeout).plusSeconds(2), () -> probes.upFor(streak, nanoTime));
    }
}
