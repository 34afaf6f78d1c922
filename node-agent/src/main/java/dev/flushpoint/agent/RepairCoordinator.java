package dev.flushpoint.agent;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Difference;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps an experiment and the automatic repair from interfering with each other. Only {@link #awaitRepairs} waits. */
public final class RepairCoordinator {
    private final boolean repairIsOn;
    private final MonotonicClock clock;
    private final AtomicInteger repairs = new AtomicInteger();
    private final AtomicLong faults = new AtomicLong();
    private volatile @Nullable Experiment experiment;
    private volatile OptionalLong repairedAt = OptionalLong.empty();

    /** An experiment's or a repair's hold on the node. */
    public interface Hold extends AutoCloseable {
        @Override
        void close();
    }

    /**
     * An experiment whose fault may be in place.
     *
     * @param injects false if the run only observes from this node
     * @param explains whether its fault can cause a difference
     * @param testsRepair whether the automatic repair may act on its fault
     * @param onRealLoss receives a summary of any lost rules that the fault does not explain
     */
    public record Experiment(
            String name,
            boolean injects,
            BiPredicate<Incident.Cause, Difference> explains,
            boolean testsRepair,
            Consumer<String> onRealLoss) {

        /** Whether only a comparison with the API can tell a lost chain from its fault. */
        public boolean removesChains() {
            return explains.test(Incident.Cause.RulesLost, new Difference(Difference.Kind.HOOK, null, null, null, ""));
        }
    }

    public RepairCoordinator(boolean repairIsOn, MonotonicClock clock) {
        this.clock = clock;
        this.repairIsOn = repairIsOn;
    }

    public boolean repairIsOn() {
        return repairIsOn;
    }

    public Hold hold(Experiment holder) {
        experiment = holder;
        faults.addAndGet(holder.injects() ? 1 : 0);
        return () -> experiment = null;
    }

    /** A repair takes this before it looks for an {@link #experiment}, so that one of the two sees the other. */
    public Hold beginRepair() {
        repairs.incrementAndGet();
        return repairs::decrementAndGet;
    }

    /**
     * Returns once no repair is under way, since that would heal a fault.
     *
     * @param meanwhile called while waiting; throws to cancel the wait
     * @throws Refusal if the repair does not end
     */
    public void awaitRepairs(Duration timeout, Runnable meanwhile) {
        if (!clock.until(timeout, () -> {
            meanwhile.run();
            return repairs.get() == 0;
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

    /** The name of the experiment that may have broken this node. */
    public Optional<String> faultedBy() {
        return experiment().filter(Experiment::injects).map(Experiment::name);
    }

    /** How many faults have been announced since the agent started. */
    public long faults() {
        return faults.get();
    }

    /** Notes that a repair is writing rules, or has just made kube-proxy write them. */
    public void repairedNow() {
        repairedAt = OptionalLong.of(clock.now());
    }

    /** Whether a repair has written rules since the given time. */
    public boolean repairedSince(long nanoTime) {
        return repairedAt.stream().anyMatch(time -> time - nanoTime >= 0);
    }
}
