package dev.flushpoint.agent.watch.repair;

import dev.flushpoint.agent.Backoff;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.FullSyncTrigger;
import io.micrometer.core.instrument.Counter;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The part of a repair that needs the API server: it has kube-proxy write all its rules again. */
final class Resync {
    private static final Logger LOG = Logger.getLogger(Resync.class);

    /** Many nodes can lose their rules at once, so every try starts after a random delay. */
    private static final Duration LONGEST_FIRST_DELAY = Duration.ofSeconds(2);

    private static final Backoff RETRIES = new Backoff(Duration.ofSeconds(5), Duration.ofMinutes(5));

    final MonitorLoop loop = new MonitorLoop("resync", this::step);

    private final RepairCoordinator coordinator;
    private final Counter failures;
    private final AtomicReference<@Nullable Job> pending = new AtomicReference<>();
    private int failedTries;

    private record Job(FullSyncTrigger trigger, Runnable first, boolean force, RepairCoordinator.Hold hold) {}

    Resync(RepairCoordinator coordinator, Counter failures) {
        this.coordinator = coordinator;
        this.failures = failures;
    }

    /**
     * A request during a resync gets another resync.
     *
     * @param force false to stop after {@code first}
     */
    void request(FullSyncTrigger trigger, Runnable first, boolean force) {
        Optional.ofNullable(pending.getAndSet(new Job(trigger, first, force, coordinator.beginRepair())))
                .ifPresent(replaced -> replaced.hold.close());
        loop.wake();
    }

    boolean underWay() {
        return pending.get() != null;
    }

    private Duration step() {
        Job job = pending.get();
        if (job == null) {
            return MonitorLoop.UNTIL_WOKEN;
        }
        try {
            boolean alive = job.trigger.proxy().process().alive();
            if (alive) {
                job.first.run();
            }
            if (alive && job.force) {
                job.trigger.force(
                        Duration.ofMillis(1 + ThreadLocalRandom.current().nextLong(LONGEST_FIRST_DELAY.toMillis())));
                coordinator.repairedNow();
                job.trigger.deleteStaleFlows();
            }
        } catch (RuntimeException e) {
            failures.increment();
            LOG.warnf("The repair could not make kube-proxy resync: %s", e.getMessage());
            return RETRIES.randomAfter(++failedTries);
        }
        failedTries = 0;
        if (pending.compareAndSet(job, null)) {
            job.hold.close();
        }
        return Duration.ZERO;
    }
}
