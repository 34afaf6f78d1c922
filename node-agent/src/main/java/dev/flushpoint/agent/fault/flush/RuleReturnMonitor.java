package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.FlushScope;
import dev.flushpoint.agent.dataplane.Snapshot;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.OptionalLong;
import org.jboss.logging.Logger;

/** Notices when the flushed rules are back. It has its own thread, so that a slow tool cannot hold up the deadline. */
final class RuleReturnMonitor {
    private static final Logger LOG = Logger.getLogger(RuleReturnMonitor.class);

    private final Deque<Snapshot> missing;
    private final FlushScope scope;
    private volatile boolean stopped;
    private volatile OptionalLong backAt = OptionalLong.empty();

    RuleReturnMonitor(Collection<Snapshot> flushed, FlushScope scope) {
        this.missing = new ArrayDeque<>(flushed);
        this.scope = scope;
    }

    void start(Duration atMost) {
        Thread.ofPlatform().name("rules-watch").daemon().start(() -> Poll.until(atMost, () -> stopped || look()));
    }

    private boolean look() {
        try {
            while (!missing.isEmpty() && missing.element().repair(scope).isEmpty()) {
                missing.remove();
            }
        } catch (RuntimeException e) {
            LOG.debug("Could not read the rules; trying again", e);
        }
        if (missing.isEmpty()) {
            backAt = OptionalLong.of(System.nanoTime());
        }
        return missing.isEmpty();
    }

    /** When the rules were first seen to be back, on the monotonic clock. */
    OptionalLong backAt() {
        return backAt;
    }

    void stop() {
        stopped = true;
    }
}
