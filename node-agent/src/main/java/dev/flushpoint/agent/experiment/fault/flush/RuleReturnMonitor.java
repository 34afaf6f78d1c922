package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;

/** Notices when the flushed rules are back. It has its own thread, so that a slow tool cannot hold up the deadline. */
final class RuleReturnMonitor {
    private static final Logger LOG = Logger.getLogger(RuleReturnMonitor.class);

    private final Deque<Snapshot> missing;
    private final FlushScope scope;
    private final BooleanSupplier hooksIntact;
    private final MonotonicClock clock;
    private volatile boolean stopped;
    private volatile OptionalLong backAt = OptionalLong.empty();

    RuleReturnMonitor(
            Collection<Snapshot> flushed, FlushScope scope, BooleanSupplier hooksIntact, MonotonicClock clock) {
        this.hooksIntact = hooksIntact;
        this.clock = clock;
        this.missing = new ArrayDeque<>(flushed);
        this.scope = scope;
    }

    void start(Duration atMost) {
        Thread.ofPlatform().name("rules-watch").daemon().start(() -> clock.until(atMost, () -> stopped || poll()));
    }

    private boolean poll() {
        try {
            while (!missing.isEmpty() && missing.element().repair(scope).isEmpty()) {
                missing.remove();
            }
            long now = clock.now();
            // The repair is also empty if something else has removed the rules that the flushed rules jump to.
            if (missing.isEmpty() && hooksIntact.getAsBoolean()) {
                backAt = OptionalLong.of(now);
            }
        } catch (RuntimeException e) {
            LOG.debug("Could not read the rules; trying again", e);
        }
        return backAt.isPresent();
    }

    /** When the rules were first seen to be back, on the monotonic clock. */
    OptionalLong backAt() {
        return backAt;
    }

    void stop() {
        stopped = true;
    }
}
