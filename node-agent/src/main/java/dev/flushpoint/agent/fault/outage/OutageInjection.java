package dev.flushpoint.agent.fault.outage;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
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

    private final OutageAction action;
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
    private volatile OptionalLong healthyAt = OptionalLong.empty();

    OutageInjection(
            OutageAction action, FaultContext context, ScratchServiceMonitor changes, Consumer<OutageReport> report) {
        this.action = action;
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
        if (!process.signal(action == OutageAction.Pause ? HostProcess.Signal.STOP : HostProcess.Signal.KILL)) {
            throw new IllegalStateException("kube-proxy ended just before the injection");
        }
        repeat("scratch", () -> changes.poll(() -> backAt().isEmpty()));
        repeat("restart", this::lookForSuccessor);
        health.ifPresent(check -> repeat("health", () -> {
            if (healthyAt.isEmpty() && check.getAsBoolean()) {
                healthyAt = OptionalLong.of(clock.now());
            }
        }));
        return "%s kube-proxy (pid %d).".formatted(action == OutageAction.Pause ? "Paused" : "Killed", process.pid());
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
        return restartedAt.isPresent() ? restartedAt : resumedAt;
    }

    @Override
    public boolean over(boolean probeFailed) {
        return restartedAt.isPresent();
    }

    @Override
    public Restorer restorer() {
        return undo.restorer(context.finder(), context.cluster(), () -> {
            if (resumedAt.isEmpty() && process.alive()) {
                resumedAt = OptionalLong.of(clock.now());
            }
        });
    }

    @Override
    public String recovered(End end) {
        if (backAt().isPresent() && end != End.ABORT) {
            clock.until(
                    context.proxy().timerTime(),
                    () -> changes.inForceAt().isPresent() && (health.isEmpty() || healthyAt.isPresent()));
            waitedMillis = requireNonNullElse(sinceBack(OptionalLong.of(clock.now())), 0L);
        }
        stopped = true;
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
                sinceInjection(healthyAt),
                summary));
    }
}
