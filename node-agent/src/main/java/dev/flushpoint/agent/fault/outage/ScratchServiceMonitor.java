package dev.flushpoint.agent.fault.outage;

import dev.flushpoint.agent.probe.ConnectCheck;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Checks with real connections whether the node has applied the two Service changes made during the outage. */
final class ScratchServiceMonitor {
    private static final Duration TIMEOUT = Duration.ofMillis(500);

    private final ScratchServices scratch;
    private final MonotonicClock clock;
    private final Set<InetSocketAddress> oldBackends;
    private Optional<ScratchServices.Target> created = Optional.empty();
    private Optional<ScratchServices.Target> changed = Optional.empty();

    private volatile OptionalLong knownAt = OptionalLong.empty();
    private volatile OptionalLong inForceAt = OptionalLong.empty();
    private volatile @Nullable Boolean unreachable;
    private volatile @Nullable Boolean stale;

    ScratchServiceMonitor(ScratchServices scratch, MonotonicClock clock) {
        this.clock = clock;
        this.scratch = scratch;
        oldBackends = scratch.changed().map(ScratchServices.Target::backends).orElse(Set.of());
    }

    static boolean inForce(ScratchServices.Target target) {
        return reaches(ConnectCheck.throughRules(target.address(), TIMEOUT), target.backends());
    }

    private static boolean reaches(ConnectCheck check, Set<InetSocketAddress> backends) {
        return check.answer() == ConnectCheck.Answer.CONNECTED
                && check.backend() != null
                && backends.contains(check.backend());
    }

    /** @param away whether kube-proxy is still paused or dead */
    void poll(BooleanSupplier away) {
        created = created.or(scratch::created);
        changed = changed.or(
                () -> scratch.changed().filter(target -> Collections.disjoint(target.backends(), oldBackends)));
        if (created.isEmpty() || changed.isEmpty() || inForceAt.isPresent()) {
            return;
        }
        long now = clock.now();
        knownAt = OptionalLong.of(knownAt.orElse(now));
        boolean reachable = inForce(created.get());
        ConnectCheck moved = ConnectCheck.throughRules(changed.get().address(), TIMEOUT);
        if (reachable && reaches(moved, changed.get().backends())) {
            inForceAt = OptionalLong.of(now);
        } else if (away.getAsBoolean()) {
            unreachable = !reachable && !Boolean.FALSE.equals(unreachable);
            stale = reaches(moved, oldBackends) && !Boolean.FALSE.equals(stale);
        }
    }

    /** When the API first showed both changes. */
    OptionalLong knownAt() {
        return knownAt;
    }

    OptionalLong inForceAt() {
        return inForceAt;
    }

    @Nullable
    Boolean unreachable() {
        return unreachable;
    }

    @Nullable
    Boolean stale() {
        return stale;
    }
}
