package dev.flushpoint.agent.run.trial;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.fault.flush.FlushTask;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.agent.run.journal.Journal;
import dev.flushpoint.agent.run.journal.RestoreRetrier;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.RunStatusReporter;
import dev.flushpoint.agent.run.preflight.Preflight;
import dev.flushpoint.agent.run.preflight.RunResources;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;

/** One faulted node's run: preflight, then for each trial baseline, inject, observe, restore, verify and report. */
public final class RunExecutor {
    private static final Duration TICK = Duration.ofMillis(5);
    /** The part of an injection's own duration that does not come out of the hold. */
    private static final Duration INJECTION_ALLOWANCE = Duration.ofSeconds(1);

    private final NodeRun run;
    private final NodeRunSpec order;
    private final Optional<WitnessClient> witness;
    private final Journal journal;
    private final RepairCoordinator interlock;
    private final RunStatusReporter report;
    private final AbortSignal stop;

    public RunExecutor(
            NodeRun run,
            Optional<WitnessClient> witness,
            Journal journal,
            RepairCoordinator interlock,
            RunStatusReporter report,
            AbortSignal stop) {
        this.run = run;
        this.order = run.getSpec();
        this.witness = witness;
        this.journal = journal;
        this.interlock = interlock;
        this.report = report;
        this.stop = stop;
    }

    /** Returns or throws only when the node is clean. */
    public Termination carryOut(Preflight preflight) {
        try (RunResources prepared = preflight.check(run, stop)) {
            Task fault = prepared.fault();
            String accepted = "%s passed the preflight, with %s."
                            .formatted(order.node(), prepared.proxy().info().describe())
                    + warning(fault);
            report.update(status -> fault.report(status.planned(
                    longestTrial(prepared).multipliedBy(fault.trials()),
                    prepared.proxy().info())));
            report.claim(ConditionType.Accepted, Condition.Status.True, Reason.PreflightPassed, accepted);
            report.step(TimelineEvent.Kind.Accepted, accepted);
            if (order.onlyPlans()) {
                return Termination.of(Termination.Kind.Planned, Reason.DryRun, "A dry run touches nothing.");
            }
            for (int trial = 0; trial < fault.trials() && report.status().ending() == null; trial++) {
                report.update(status -> status.in(Phase.Running));
                try (Prober prober = new Prober(
                                prepared.paths(), order.probesOrDefault(), prepared.pod(), longestTrial(prepared));
                        GuardProbes guards = new GuardProbes(prepared.guardPaths(), longestTrial(prepared))) {
                    trial(trial, prepared, new ProbeSession(prober, order, report, stop), guards);
                }
            }
            return Termination.of(Termination.Kind.Measured, Reason.Verified, "Every trial ran.");
        }
    }

    private String warning(Task fault) {
        List<String> covered = order.guards().stream()
                .map(guard -> guard.ref().qualifiedName())
                .filter(fault::covers)
                .toList();
        return covered.isEmpty()
                ? ""
                : " Warning: the fault itself cuts off the guard Service %s, which will end it early."
                        .formatted(String.join(" and ", covered));
    }

    /** Room for a stagger, for a repair's resync, for two of kube-proxy's timers while verifying, and for a witness to start. */
    private Duration longestTrial(RunResources prepared) {
        return order.baselineOrDefault()
                .plus(prepared.fault().hold())
                .plus(prepared.fault().repairTime().multipliedBy(4))
                .plus(order.probesOrDefault().timeoutOrDefault().multipliedBy(4))
                .plus(prepared.proxy().timerTime().multipliedBy(interlock.repairIsOn() ? 4 : 3))
                .plusMinutes(witness.isPresent() ? 1 : 0);
    }

    private void trial(int number, RunResources prepared, ProbeSession probing, GuardProbes guards) {
        Task fault = prepared.fault();
        long baselineEnd = System.nanoTime() + order.baselineOrDefault().toNanos();
        probing.baseline(baselineEnd + fault.stagger(baselineEnd).toNanos(), () -> {});
        witness.ifPresent(other -> other.awaitBaseline(number, probing::check));
        requireNonNull(prepared.deadMansSwitch()).requireArmed(probing::check);
        fault.awaitReady(probing::check);
        guards.requireUp();
        try (RepairCoordinator.Hold _ = hold(interlock, run, stop)) {
            interlock.awaitResync(prepared.proxy().timerTime(), probing::check);
            prepared.recheck().run();
            injectAndRestore(number, fault, probing, guards);
        }
    }

    /** Tells drift detection which differences are this run's doing. Any other loss of rules is real, and ends the run. */
    public static RepairCoordinator.Hold hold(RepairCoordinator interlock, NodeRun run, AbortSignal stop) {
        FlushRunSpec flush = run.getSpec().flush();
        String service = run.getSpec().service().qualifiedName();
        return interlock.hold(new RepairCoordinator.Experiment(
                run.experimentName(),
                (cause, difference) -> switch (cause) {
                    case RulesLost -> flush != null && FlushTask.causes(flush.flush(), service, difference);
                    case ProxyStalled -> flush != null || run.getSpec().outage() != null;
                    case LeftoverRules -> false;
                },
                flush != null && flush.leavesRepairOn(),
                loss -> stop.request(Termination.of(
                        Termination.Kind.Aborted,
                        Reason.Disturbed,
                        "Ended early, because something else changed the rules on %s during the run: %s. Its NodeDataplane has the incident."
                                .formatted(run.getSpec().node(), loss)))));
    }

    private void injectAndRestore(int number, Task fault, ProbeSession probing, GuardProbes guards) {
        Injection injection = fault.prepare(probing.prober());
        probing.check();
        long latest = System.nanoTime() + fault.hold().plus(INJECTION_ALLOWANCE).toNanos();
        journal.write(new Journal.Entry(
                Journal.FORMAT,
                run.getMetadata().getName(),
                run.getMetadata().getUid(),
                latest + fault.repairTime().toNanos(),
                injection.undo()));

        try (Restorer restorer = injection.restorer()) {
            RestoreRetrier restoration = new RestoreRetrier(restorer, journal, report);
            try {
                Injection.End end;
                try {
                    end = hold(injection, probing, guards, fault.hold(), latest);
                } finally {
                    restoration.putBack();
                }
                long restoredAt = System.nanoTime();
                report.step(TimelineEvent.Kind.Recovered, injection.recovered(end));
                ProbeSession.Observation own = awaitTraffic(probing, restoration, restoredAt);
                report.step(
                        TimelineEvent.Kind.Measured,
                        own.sighting().trafficReturned() ? "Traffic is back." : "Traffic is not back.");
                ProbeSession.Observation observed = withWitness(number, own);
                injection.measured(observed.sighting());
                report.update(status -> fault.report(status).with(observed.coverage()));
            } finally {
                restoration.verify();
            }
        }
    }

    /** Injects and observes. Nothing in here waits for the API server. */
    private Injection.End hold(
            Injection injection, ProbeSession probing, GuardProbes guards, Duration hold, long latest) {
        report.claim(
                ConditionType.Restored,
                Condition.Status.False,
                Reason.FaultInjected,
                "The fault is in place. The agent ends it within %s, by %s."
                        .formatted(
                                Durations.about(hold.toMillis()),
                                Instant.now()
                                        .plus(hold)
                                        .plus(INJECTION_ALLOWANCE)
                                        .truncatedTo(ChronoUnit.SECONDS)));
        probing.beginTrial();
        String done = injection.inject();
        long deadline = System.nanoTime() + Math.min(hold.toNanos(), latest - System.nanoTime());
        report.claim(ConditionType.Injected, Condition.Status.True, Reason.FaultInjected, done);
        report.step(TimelineEvent.Kind.Injected, done);
        while (System.nanoTime() - deadline < 0) {
            guards.tripped().ifPresent(stop::request);
            if (stop.ending().isPresent()) {
                Termination requested = stop.ending().get();
                // The operator may not have known that the fault was in place when it asked for a refusal.
                report.end(
                        requested.kind() == Termination.Kind.Refused
                                ? new Termination(Termination.Kind.Error, requested.reason(), requested.message())
                                : requested);
                return Injection.End.ABORT;
            }
            probing.prober().requireRunning();
            probing.recorder().tick();
            // What a witness sees is not known until afterwards, so it may be noticing.
            if (injection.over(witness.isPresent() || probing.prober().noticed())) {
                return Injection.End.BY_ITSELF;
            }
            Poll.sleep(Duration.ofNanos(Math.min(TICK.toNanos(), deadline - System.nanoTime())));
        }
        return Injection.End.DEADLINE;
    }

    /** Probes until traffic is steadily back. Restored rules can lead to backends that are gone, until kube-proxy syncs. */
    private static ProbeSession.Observation awaitTraffic(
            ProbeSession probing, RestoreRetrier restoration, long restoredAt) {
        boolean returned = probing.steadySince(restoredAt);
        if (!returned) {
            restoration.verify();
            returned = probing.steadySince(System.nanoTime());
        }
        return probing.finish(returned);
    }

    private ProbeSession.Observation withWitness(int trial, ProbeSession.Observation own) {
        return witness.map(other -> other.observation(trial).map(own::and).orElseGet(() -> {
                    report.end(Termination.of(
                            Termination.Kind.Error,
                            Reason.WitnessUnavailable,
                            "The witness on %s did not report, so its paths are missing from the result."
                                    .formatted(other.node())));
                    return own;
                }))
                .orElse(own);
    }
}
