package dev.flushpoint.agent.repair;

import dev.flushpoint.agent.Poll;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Keeps an experiment and the automatic repair out of each other's way. */
public final class Interlock {
    private static final Duration LONGEST_RESYNC = Duration.ofMinutes(5);

    private final boolean repairIsOn;
    private final AtomicBoolean resyncing = new AtomicBoolean();
    private volatile @Nullable String experiment;
    private boolean testsRepair;
    private OptionalLong repairedAt = OptionalLong.empty();

    /** An experiment's hold on the node. */
    public interface Hold extends AutoCloseable {
        @Override
        void close();
    }

    public Interlock(boolean repairIsOn) {
        this.repairIsOn = repairIsOn;
    }

    public boolean repairIsOn() {
        return repairIsOn;
    }

    /** Returns once no repair is under way, since its resync would heal the fault. */
    public Hold hold(String name, boolean testingRepair) {
        synchronized (this) {
            experiment = name;
            testsRepair = testingRepair;
        }
        Poll.until(LONGEST_RESYNC, () -> !resyncing.get());
        return () -> experiment = null;
    }

    /** The experiment whose fault may be in place. */
    public Optional<String> experiment() {
        return Optional.ofNullable(experiment);
    }

    /** It waits for a repair that is still writing. */
    public synchronized boolean repairedSince(long nanoTime) {
        return repairedAt.isPresent() && repairedAt.getAsLong() - nanoTime >= 0;
    }

    /**
     * Runs the first step now and the second on a thread of its own, unless an experiment is in the way. One that tests
     * the repair does its own resync.
     *
     * @return false if it stood aside
     */
    synchronized boolean repair(Runnable putBack, Runnable resync) {
        boolean held = experiment != null;
        if (held && !testsRepair) {
            return false;
        }
        putBack.run();
        repairedAt = OptionalLong.of(System.nanoTime());
        if (!held && resyncing.compareAndSet(false, true)) {
            Thread.ofPlatform().name("resync").daemon().start(() -> {
                try {
                    resync.run();
                } finally {
                    resyncing.set(false);
                }
            });
        }
        return true;
    }
}
