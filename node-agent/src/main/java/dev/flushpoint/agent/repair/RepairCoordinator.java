package dev.flushpoint.agent.repair;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Difference;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps an experiment and the automatic repair out of each other's way. */
public final class RepairCoordinator {

    private final boolean repairIsOn;
    private final MonotonicClock clock;
    private final AtomicBoolean resyncing = new AtomicBoolean();
    private final AtomicReference<@Nullable Runnable> owed = new AtomicReference<>();
    private volatile @Nullable Experiment experiment;
    private OptionalLong repairedAt = OptionalLong.empty();

    /** An experiment's hold on the node. */
    public interface Hold extends AutoCloseable {
        @Override
        void close();
    }

    /**
     * An experiment whose fault may be in place.
     *
     * @param explains whether its fault can cause a difference
     * @param testsRepair whether the automatic repair may act on its fault
     * @param onRealLoss told what was lost, when rules go that its fault does not explain
     */
    public record Experiment(
            String name,
            BiPredicate<Incident.Cause, Difference> explains,
            boolean testsRepair,
            Consumer<String> onRealLoss) {}

    public RepairCoordinator(boolean repairIsOn, MonotonicClock clock) {
        this.clock = clock;
        this.repairIsOn = repairIsOn;
    }

    public boolean repairIsOn() {
        return repairIsOn;
    }

    public synchronized Hold hold(Experiment holder) {
        experiment = holder;
        return () -> experiment = null;
    }

    /**
     * Returns once no repair is under way, since its resync would heal a fault.
     *
     * @param meanwhile throws to give up
     * @throws Refusal if the resync does not end
     */
    public void awaitResync(Duration patience, Runnable meanwhile) {
        if (!clock.until(patience, () -> {
            meanwhile.run();
            return !resyncing.get();
        })) {
            throw new Refusal(
                    Reason.RulesOutOfSync,
                    "The automatic repair has yet to make kube-proxy resync after a real loss of rules. Try again later. If this lasts, the agent's log says why, and restarting kube-proxy ends it.");
        }
    }

    /** The experiment whose fault may be in place. */
    public Optional<Experiment> experiment() {
        return Optional.ofNullable(experiment);
    }

    /** Whether a repair has put rules back. It waits for one that is still writing. */
    public synchronized boolean repairedSince(long nanoTime) {
        return repairedAt.isPresent() && repairedAt.getAsLong() - nanoTime >= 0;
    }

    /**
     * Runs the first step now and the second on a thread of its own, unless an experiment is in the way. One that tests
     * the repair does its own resync.
     *
     * @param real whether the damage goes beyond the experiment's fault, which then is not in the way
     * @param restore tells whether it wrote anything
     * @return false if it stood aside
     */
    synchronized boolean repair(boolean real, BooleanSupplier restore, Runnable resync) {
        Experiment holder = experiment;
        boolean held = holder != null && !real;
        if (holder != null && held && !holder.testsRepair()) {
            return false;
        }
        // The forced sync is the agent's doing too.
        if (restore.getAsBoolean() || !held) {
            repairedAt = OptionalLong.of(clock.now());
        }
        if (!held) {
            owed.set(resync);
            if (resyncing.compareAndSet(false, true)) {
                Threads.vital("resync", this::resyncWhileOwed);
            }
        }
        return true;
    }

    /** A repair that comes during a resync needs one of its own. */
    private void resyncWhileOwed() {
        for (Runnable next = nextOwed(); next != null; next = nextOwed()) {
            next.run();
        }
    }

    private synchronized @Nullable Runnable nextOwed() {
        Runnable next = owed.getAndSet(null);
        resyncing.set(next != null);
        return next;
    }
}
