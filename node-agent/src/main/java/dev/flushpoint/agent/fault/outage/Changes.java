package dev.flushpoint.agent.fault.outage;

import dev.flushpoint.agent.probe.Knock;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Follows, by real connections, whether the node has acted on the two changes that are made while kube-proxy is away. */
final class Changes {
    private static final Duration TIMEOUT = Duration.ofMillis(500);

    private final Scratch scratch;
    private final Set<InetSocketAddress> oldBackends;
    private Optional<Scratch.Target> created = Optional.empty();
    private Optional<Scratch.Target> changed = Optional.empty();

    private volatile OptionalLong knownAt = OptionalLong.empty();
    private volatile OptionalLong inForceAt = OptionalLong.empty();
    private volatile @Nullable Boolean unreachable;
    private volatile @Nullable Boolean stale;

    Changes(Scratch scratch) {
        this.scratch = scratch;
        oldBackends = scratch.changed().map(Scratch.Target::backends).orElse(Set.of());
    }

    static boolean inForce(Scratch.Target target) {
        return reaches(Knock.throughRules(target.address(), TIMEOUT), target.backends());
    }

    private static boolean reaches(Knock knock, Set<InetSocketAddress> backends) {
        return knock.answer() == Knock.Answer.CONNECTED
                && knock.backend() != null
                && backends.contains(knock.backend());
    }

    /** @param away whether kube-proxy is still paused or dead */
    void look(BooleanSupplier away) {
        created = created.or(scratch::created);
        changed = changed.or(
                () -> scratch.changed().filter(target -> Collections.disjoint(target.backends(), oldBackends)));
        if (created.isEmpty() || changed.isEmpty() || inForceAt.isPresent()) {
            return;
        }
        long now = System.nanoTime();
        knownAt = OptionalLong.of(knownAt.orElse(now));
        boolean reachable = inForce(created.get());
        Knock moved = Knock.throughRules(changed.get().address(), TIMEOUT);
        if (reachable && reaches(moved, changed.get().backends())) {
            inForceAt = OptionalLong.of(now);
        } else if (away.getAsBoolean()) {
            unreachable = !reachable && !Boolean.FALSE.equals(unreachable);
            stale = reaches(moved, oldBackends) && !Boolean.FALSE.equals(stale);
        }
    }

    /** When the API first showed both. */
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
