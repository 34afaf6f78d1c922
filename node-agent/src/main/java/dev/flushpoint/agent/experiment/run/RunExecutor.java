package dev.flushpoint.agent.experiment.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.FaultKinds;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.Trial;
import dev.flushpoint.agent.experiment.journal.Journal;
import dev.flushpoint.agent.experiment.journal.RestoreRetrier;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.RunSettings;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Takes one NodeRun through its states. Whatever fails, it returns only once the node is restored and verified. */
public final class RunExecutor {
    private static final Logger LOG = Logger.getLogger(RunExecutor.class);
    private static final Duration TICK = Duration.ofMillis(5);
    private static final Duration BASELINE_PAUSE = Duration.ofSeconds(1);

    /** Injecting may take this long without shortening the fault. */
    private static final Duration INJECTION_ALLOWANCE = Duration.ofSeconds(1);

    /** Each trial goes from Baseline to Verify. If it only observes, Inject, Restore and Verify change nothing. */
    enum State {
        Preflight,
        Baseline,
        Inject,
        Observe,
        Restore,
        Report,
        Verify,
        Done
    }

    private final NodeRun run;
    private final Supplier<PreparedRun> preflight;
    private final Journal journal;
    private final RepairCoordinator coordinator;
    private final RunStatusReporter report;
    private final AbortSignal abort;
    private final MonotonicClock clock;

    private @Nullable PreparedRun resources;
    private Termination outcome = Termination.of(Termination.Kind.Measured, Reason.Verified, "Every trial ran.");
    private boolean failed;

    // The current trial.
    private int number;
    private int baselineTries;
    private final Deque<Runnable> trialCleanups = new ArrayDeque<>();
    private @Nullable ProbeSession probes;
    private @Nullable Trial trial;
    private long injectedAt;
    private long deadline;
    private Injection.End end = Injection.End.DEADLINE;
    private long observedUntil;

    /** Set from the moment that the journal holds a fault until the node is verified. */
    private @Nullable RestoreRetrier restorer;

    public RunExecutor(
            NodeRun run,
            Supplier<PreparedRun> preflight,
            Journal journal,
            RepairCoordinator coordinator,
            RunStatusReporter report,
            AbortSignal abort,
            MonotonicClock clock) {
        this.run = run;
        this.preflight = preflight;
        this.journal = journal;
        this.coordinator = coordinator;
        this.report = report;
        this.abort = abort;
        this.clock = clock;
    }

    public void execute() {
        try {
            for (State state = State.Preflight; state != State.Done; ) {
                state = advance(state);
            }
        } finally {
            trialCleanups.forEach(Runnable::run);
            Optional.ofNullable(resources).ifPresent(held -> held.close().run());
        }
        if (report.injected()) {
            restarts().runEnded(abort.termination().isPresent());
        }
        report.complete(outcome);
    }

    /** Does one state's work, and returns the next. After a failure, only the states that clean the node remain. */
    State advance(State state) {
        try {
            return switch (state) {
                case Preflight -> preflight();
                case Baseline -> baseline();
                case Inject -> inject();
                case Observe -> observe();
                case Restore -> restore();
                case Report -> reportTrial();
                case Verify -> verify();
                case Done -> State.Done;
            };
        } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
            outcome = failed ? outcome : terminationOf(e);
            failed = true;
            return restorer == null || state == State.Verify
                    ? State.Done
                    : state.compareTo(State.Restore) < 0 ? State.Restore : State.Verify;
        }
    }

    private Termination terminationOf(Throwable failure) {
        if (failure instanceof Refusal refusal) {
            return refusal.termination();
        }
        if (failure instanceof AbortSignal.Requested) {
            return abort.termination().orElseThrow();
        }
        LOG.errorf(failure, "%s failed", run.getMetadata().getName());
        return Termination.of(
                Termination.Kind.Error,
                Reason.AgentFailed,
                "The agent failed: %s.".formatted(requireNonNullElse(failure.getMessage(), failure.toString())));
    }

    private State preflight() {
        PreparedRun checked = preflight.get();
        resources = checked;
        NodeRunSpec spec = run.getSpec();
        List<String> cutOff = spec.guards().stream()
                .map(guard -> guard.ref().qualifiedName())
                .filter(task()::covers)
                .toList();
        String proxy =
                checked.proxy() == null ? "" : ", with " + checked.proxy().describe();
        String warning = cutOff.isEmpty()
                ? ""
                : " Warning: the fault itself cuts off the guard Service %s, which will end it early."
                        .formatted(String.join(" and ", cutOff));
        String accepted = "%s passed the preflight%s.%s".formatted(spec.node(), proxy, warning);
        report.update(status ->
                task().report(status.planned(checked.longestTrial().multipliedBy(task().trials()), checked.proxy())));
        report.reached(TimelineEvent.Kind.Accepted, ConditionType.Accepted, Reason.PreflightPassed, accepted);
        if (spec.onlyPlans()) {
            outcome = Termination.of(Termination.Kind.Planned, Reason.DryRun, "A dry run touches nothing.");
        }
        return spec.onlyPlans() || !task().hasTrial(0) ? State.Done : State.Baseline;
    }

    private State baseline() {
        report.update(status -> status.in(Phase.Running));
        probes = requireNonNull(resources).probes().get();
        trialCleanups.push(probes::close);
        baselineTries++;
        OptionalLong until = task().baselineEnd(
                        number, clock.now() + run.getSpec().baselineOrDefault().toNanos());
        if (until.isEmpty()) {
            return State.Done;
        }
        try {
            awaitHealthyAt(until.getAsLong());
        } catch (Refusal unhealthy) {
            if (baselineTries == RunSettings.BASELINE_TRIES) {
                throw unsteady(new Refusal(
                        unhealthy.reason(),
                        "%s The baseline was tried %d times.".formatted(unhealthy.getMessage(), baselineTries)));
            }
            LOG.infof("%s: trying the baseline again. %s", run.getMetadata().getName(), unhealthy.getMessage());
            trialCleanups.pop().run();
            clock.sleep(BASELINE_PAUSE);
            return State.Baseline;
        }
        probes().requireGuardsUp();
        requireHealthy();
        report.reached(
                TimelineEvent.Kind.Baseline,
                ConditionType.SteadyState,
                Reason.BaselineHealthy,
                "%s works on every path.".formatted(run.getSpec().service().qualifiedName()));
        return State.Inject;
    }

    private void awaitHealthyAt(long end) {
        for (boolean over = false; !over; clock.sleep(Duration.ofMillis(20))) {
            over = probes().allUpAt(end);
            abort.check();
            probes().requireHealthy();
        }
    }

    /** Throws if no fault may be injected, because the run was aborted or the probes have begun to fail. */
    private void requireHealthy() {
        abort.check();
        try {
            probes().requireHealthy();
        } catch (Refusal unhealthy) {
            throw unsteady(unhealthy);
        }
    }

    private Refusal unsteady(Refusal unhealthy) {
        String message = String.valueOf(unhealthy.getMessage());
        report.set(ConditionType.SteadyState, Condition.Status.False, Reason.BaselineUnhealthy, message);
        return unhealthy;
    }

    private State inject() {
        PreparedRun checked = requireNonNull(resources);
        checked.witness().ifPresent(witness -> witness.awaitBaseline(number, this::requireHealthy));
        task().awaitReady(this::requireHealthy);
        trialCleanups.push(announce(coordinator, run, abort)::close);
        if (run.getSpec().injects()) {
            probes().requireGuardsUp();
            checked.requireSafeToInject().accept(this::requireHealthy);
        }
        trial = task().prepare(probes().prober());
        if (trial instanceof Injection injection) {
            inject(injection);
        } else {
            probes().beginTrial();
            deadline = clock.now() + task().maxDuration().toNanos();
        }
        return State.Observe;
    }

    /** From the journal's write until the restore, nothing waits for the API server. */
    private void inject(Injection injection) {
        requireHealthy();
        Duration length = task().maxDuration();
        long latest = clock.now() + length.plus(INJECTION_ALLOWANCE).toNanos();
        Restorer undo = injection.restorer();
        trialCleanups.push(undo::close);
        ObjectMeta metadata = run.getMetadata();
        long restoredBy = latest + task().repairTime().toNanos();
        journal.write(
                new Journal.Entry(Journal.FORMAT, metadata.getName(), metadata.getUid(), restoredBy, injection.undo()));
        restorer = new RestoreRetrier(undo, journal, report, clock);
        Instant endsBy = Instant.now().plus(length).plus(INJECTION_ALLOWANCE).truncatedTo(ChronoUnit.SECONDS);
        String message = "The fault is in place. The agent begins to restore within %s, by %s."
                .formatted(Durations.about(length.toMillis()), endsBy);
        report.set(ConditionType.Restored, Condition.Status.False, Reason.FaultInjected, message);
        probes().beginTrial();
        String done = injection.inject();
        injectedAt = clock.now();
        deadline = clock.now() + Math.min(length.toNanos(), latest - clock.now());
        report.reached(TimelineEvent.Kind.Injected, ConditionType.Injected, Reason.FaultInjected, done);
    }

    /** Registers the drift that the run may cause. Any other loss of rules is real, and aborts the run. */
    public static RepairCoordinator.Hold announce(RepairCoordinator coordinator, NodeRun run, AbortSignal abort) {
        NodeRunSpec spec = run.getSpec();
        Optional<FaultKind> kind = FaultKinds.of(spec);
        return coordinator.hold(new RepairCoordinator.Experiment(
                run.experimentName(),
                spec.injects(),
                (cause, difference) -> kind.isPresent() && kind.get().explains(spec, cause, difference),
                kind.filter(own -> own.testsRepair(spec)).isPresent(),
                loss -> abort.request(Termination.of(
                        Termination.Kind.Aborted,
                        Reason.Disturbed,
                        "Ended early, because something else changed the rules on %s during the run: %s. Its NodeDataplane has the incident."
                                .formatted(spec.node(), loss)))));
    }

    private State observe() {
        for (end = Injection.End.DEADLINE;
                clock.now() - deadline < 0;
                clock.sleep(Duration.ofNanos(Math.min(TICK.toNanos(), deadline - clock.now())))) {
            probes().poll().ifPresent(abort::request);
            blockingSince().ifPresent(since -> restarts().overrun(since).ifPresent(abort::request));
            if (abort.termination().isPresent()) {
                Termination requested = abort.termination().get();
                // The operator may have asked for a refusal before it knew that the fault was in place.
                report.end(
                        requested.kind() == Termination.Kind.Refused
                                ? new Termination(Termination.Kind.Error, requested.reason(), requested.message())
                                : requested);
                end = Injection.End.ABORT;
                break;
            }
            // A witness's probes may have failed, which is not known until it reports.
            if (requireNonNull(trial).over(requireNonNull(resources).witness().isPresent() || probes().anyFailed())) {
                end = Injection.End.BY_ITSELF;
                break;
            }
        }
        if (trial instanceof Injection) {
            restarts().trialEnded(clock.since(blockingSince().orElse(clock.now())));
        }
        return State.Restore;
    }

    private OptionalLong blockingSince() {
        return trial instanceof Injection injection ? injection.blockingSince(injectedAt) : OptionalLong.empty();
    }

    private State restore() {
        if (restorer != null) {
            restorer.restore();
        }
        observedUntil = clock.now();
        return failed ? State.Verify : State.Report;
    }

    private State reportTrial() {
        if (trial instanceof Injection injection) {
            report.step(TimelineEvent.Kind.Recovered, injection.recovered(end));
        }
        boolean returned = probes().steadySince(observedUntil);
        if (!returned && restorer != null) {
            // Restored rules can lead to backends that are gone, until the verification makes kube-proxy sync.
            restorer.verify();
            returned = probes().steadySince(clock.now());
        }
        ProbeSession.Observation own = probes().finish(returned);
        // A real loss of rules spoils the measurement even if it was noticed only after the observation had ended.
        abort.termination()
                .filter(termination -> termination.reason().equals(Reason.Disturbed.name()))
                .ifPresent(report::end);
        report.step(TimelineEvent.Kind.Measured, returned ? "Traffic is back." : "Traffic is not back.");
        Optional<WitnessClient> witness = requireNonNull(resources).witness();
        ProbeSession.Observation observed = witness.isPresent() ? withWitness(own, witness.get()) : own;
        requireNonNull(trial).measured(observed.summary());
        report.update(status -> task().report(status).with(observed.coverage()));
        return State.Verify;
    }

    private ProbeSession.Observation withWitness(ProbeSession.Observation own, WitnessClient witness) {
        return witness.observation(number).map(own::and).orElseGet(() -> {
            report.end(Termination.of(
                    Termination.Kind.Error,
                    Reason.WitnessUnavailable,
                    "The witness on %s did not report, so its paths are missing from the result."
                            .formatted(witness.node())));
            return own;
        });
    }

    private State verify() {
        if (restorer != null) {
            restorer.verify();
            restorer = null;
        }
        while (!trialCleanups.isEmpty()) {
            trialCleanups.pop().run();
        }
        number++;
        baselineTries = 0;
        return !failed && report.status().ending() == null && task().hasTrial(number) ? State.Baseline : State.Done;
    }

    private Task task() {
        return requireNonNull(resources).task();
    }

    private RestartGuard restarts() {
        return requireNonNull(resources).restarts();
    }

    private ProbeSession probes() {
        return requireNonNull(probes);
    }
}
