package dev.flushpoint.agent.experiment.fault.outage;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageSettings;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.XtablesLock;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The only trial of an outage. Blocking work runs on other threads, so that it cannot delay the deadline. */
final class OutageInjection implements Injection {
    private static final Logger LOG = Logger.getLogger(OutageInjection.class);
    private static final Duration TICK = Duration.ofMillis(20);
    private static final Duration HEALTH_TIMEOUT = Duration.ofMillis(250);

    private final OutageSettings spec;
    private final FaultContext context;
    private final MonotonicClock clock;
    private final HostProcess process;
    private final ScratchServiceMonitor changes;
    private final Consumer<OutageReport> report;
    private final OutageUndo undo;
    private final Optional<BooleanSupplier> health;

    private long injectedAt;
    private long waitedMillis;
    private volatile boolean stopped;
    private volatile OptionalLong resumedAt = OptionalLong.empty();
    private volatile OptionalLong restartedAt = OptionalLong.empty();
    private volatile OptionalLong unhealthyAt = OptionalLong.empty();
    private volatile OptionalLong healthyAt = OptionalLong.empty();

    OutageInjection(
            OutageSettings spec, FaultContext context, ScratchServiceMonitor changes, Consumer<OutageReport> report) {
        this.spec = spec;
        this.context = context;
        this.changes = changes;
        this.report = report;
        clock = context.clock();
        process = context.proxy().process();
        undo = new OutageUndo(process.pid(), process.startTime(), context.families());
        health = context.proxy().healthCheck(HEALTH_TIMEOUT).filter(BooleanSupplier::getAsBoolean);
    }

    @Override
    public UndoRecord undo() {
        return undo;
    }

    @Override
    public String inject() {
        injectedAt = clock.now();
        String done = switch (spec.action()) {
            case Pause -> signal(HostProcess.Signal.STOP, "Paused");
            case Kill -> signal(HostProcess.Signal.KILL, "Killed");
            case HoldLock -> holdLock();
        };
        repeat("scratch", () -> changes.poll(() -> backAt().isEmpty()));
        repeat("restart", this::lookForSuccessor);
        health.ifPresent(check -> repeat("health", () -> followHealth(check)));
        return done;
    }

    private String signal(HostProcess.Signal signal, String verb) {
        if (!process.signal(signal)) {
            throw new IllegalStateException("kube-proxy ended just before the injection");
        }
        unhealthyAt = OptionalLong.of(injectedAt);
        return "%s kube-proxy (pid %d).".formatted(verb, process.pid());
    }

    private String holdLock() {
        context.cleanups().push(LockHolder.start(XtablesLock.fileOf(process), spec.length(), clock)::close);
        injectedAt = clock.now();
        return "Took the xtables lock that kube-proxy (pid %d) uses.".formatted(process.pid());
    }

    /** A kube-proxy that waits for the lock calls itself healthy until a change has waited for two sync periods. */
    private void followHealth(BooleanSupplier healthy) {
        if (unhealthyAt.isEmpty()) {
            unhealthyAt = healthy.getAsBoolean() ? OptionalLong.empty() : OptionalLong.of(clock.now());
        } else if (healthyAt.isEmpty() && healthy.getAsBoolean()) {
            healthyAt = OptionalLong.of(clock.now());
        }
    }

    private @Nullable Long unhealthyMillis() {
        if (health.isPresent() && unhealthyAt.isEmpty()) {
            return 0L;
        }
        return healthyAt.isPresent()
                ? Long.valueOf((healthyAt.getAsLong() - unhealthyAt.getAsLong()) / 1_000_000)
                : null;
    }

    private void repeat(String name, Runnable poll) {
        Thread.ofPlatform().name(name).daemon().start(() -> {
            long longest =
                    context.longestFault().plus(context.proxy().timerTime()).toNanos();
            for (clock.sleep(TICK); !stopped && clock.now() - injectedAt < longest; clock.sleep(TICK)) {
                try {
                    poll.run();
                } catch (RuntimeException e) {
                    LOG.debug("Could not look; trying again", e);
                }
            }
        });
    }

    /** A paused kube-proxy can be restarted too, by its liveness probe. */
    private void lookForSuccessor() {
        if (restartedAt.isEmpty() && !process.alive()) {
            clock.sleep(TICK.multipliedBy(4));
            long now = clock.now();
            context.finder().find().close();
            restartedAt = OptionalLong.of(now);
        }
    }

    private OptionalLong backAt() {
        return restartedAt.isPresent() && spec.action() != OutageAction.HoldLock ? restartedAt : resumedAt;
    }

    @Override
    public boolean over(boolean probeFailed) {
        // A new kube-proxy needs the lock too.
        return restartedAt.isPresent() && spec.action() != OutageAction.HoldLock;
    }

    @Override
    public Restorer restorer() {
        return undo.restorer(context.finder(), context.cluster(), () -> {
            if (resumedAt.isEmpty() && (process.alive() || spec.action() == OutageAction.HoldLock)) {
                resumedAt = OptionalLong.of(clock.now());
            }
        });
    }

    @Override
    public String recovered(End end) {
        if (backAt().isPresent() && end != End.ABORT) {
            clock.until(
                    context.proxy().timerTime(),
                    () -> changes.inForceAt().isPresent() && (health.isEmpty() || unhealthyMillis() != null));
            waitedMillis = requireNonNullElse(sinceBack(OptionalLong.of(clock.now())), 0L);
        }
        stopped = true;
        if (spec.action() == OutageAction.HoldLock) {
            return "The agent freed the lock.";
        }
        return restartedAt.isPresent()
                ? "kube-proxy has restarted."
                : resumedAt.isPresent() ? "The agent resumed kube-proxy." : "kube-proxy has not come back.";
    }

    /** Milliseconds since kube-proxy came back or since the scratch Services changed, whichever was later. */
    private @Nullable Long sinceBack(OptionalLong time) {
        if (time.isEmpty() || backAt().isEmpty() || changes.knownAt().isEmpty()) {
            return null;
        }
        long from = Math.max(backAt().getAsLong(), changes.knownAt().getAsLong());
        return Math.max(0, time.getAsLong() - from) / 1_000_000;
    }

    private @Nullable Long sinceInjection(OptionalLong time) {
        return time.isPresent() ? (time.getAsLong() - injectedAt) / 1_000_000 : null;
    }

    @Override
    public void measured(ProbeSummary summary) {
        report.accept(new OutageReport(
                changes.unreachable(),
                changes.stale(),
                sinceInjection(restartedAt),
                sinceBack(changes.inForceAt()),
                waitedMillis,
                unhealthyMillis(),
                summary));
    }
}
