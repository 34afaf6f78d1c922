package dev.flushpoint.agent.experiment.fault.outage;

import com.google.common.collect.Sets;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.outage.ScratchNames;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Checks with real connections whether the node has applied the two Service changes made during the outage. */
final class ScratchServiceMonitor {

    private final FaultContext context;
    private final ScratchNames names;
    private final Set<InetSocketAddress> oldBackends;
    private Optional<Target> created = Optional.empty();
    private Optional<Target> changed = Optional.empty();

    private volatile OptionalLong knownAt = OptionalLong.empty();
    private volatile OptionalLong inForceAt = OptionalLong.empty();
    private volatile @Nullable Boolean unreachable;
    private volatile @Nullable Boolean stale;

    /** A Service's ClusterIP, and its backends. */
    private record Target(InetSocketAddress address, Set<InetSocketAddress> backends) {}

    ScratchServiceMonitor(FaultContext context, ScratchNames names) {
        this.context = context;
        this.names = names;
        oldBackends = find(context, names.changed()).map(Target::backends).orElse(Set.of());
    }

    /** Whether a connection to the scratch Service of that name reaches one of its backends. */
    static boolean works(FaultContext context, String name) {
        return find(context, name).filter(ScratchServiceMonitor::inForce).isPresent();
    }

    /** A scratch Service counts as absent until it has ready endpoints. */
    private static Optional<Target> find(FaultContext context, String name) {
        return context.cluster().cache().routesOf(context.config().namespace() + "/" + name).stream()
                .flatMap(api -> api.routes().entrySet().stream())
                .filter(route -> !route.getValue().allowed().isEmpty())
                .findFirst()
                .map(route -> new Target(
                        new InetSocketAddress(
                                route.getKey().address(), route.getKey().port()),
                        route.getValue().allowed()));
    }

    private static boolean inForce(Target target) {
        return reached(target.address(), target.backends()).isPresent();
    }

    /** The one of these backends that answers at the address. */
    private static Optional<InetSocketAddress> reached(InetSocketAddress address, Set<InetSocketAddress> backends) {
        Attempt attempt = Prober.send(null, MarkedFlow.throughRules(address, backends), Schedule.once(Schedule.TIMEOUT))
                .getLast();
        return attempt.backend().filter(_ -> attempt.outcome() == Outcome.SUCCESS);
    }

    /** @param away whether kube-proxy is still paused or dead */
    void poll(BooleanSupplier away) {
        created = created.or(() -> find(context, names.created()));
        changed = changed.or(() ->
                find(context, names.changed()).filter(target -> Collections.disjoint(target.backends(), oldBackends)));
        if (created.isEmpty() || changed.isEmpty() || inForceAt.isPresent()) {
            return;
        }
        long now = context.clock().now();
        knownAt = OptionalLong.of(knownAt.orElse(now));
        boolean reachable = inForce(created.get());
        Set<InetSocketAddress> newBackends = changed.get().backends();
        Optional<InetSocketAddress> moved = reached(changed.get().address(), Sets.union(oldBackends, newBackends));
        if (reachable && moved.filter(newBackends::contains).isPresent()) {
            inForceAt = OptionalLong.of(now);
        } else if (away.getAsBoolean()) {
            unreachable = !reachable && !Boolean.FALSE.equals(unreachable);
            stale = moved.filter(oldBackends::contains).isPresent() && !Boolean.FALSE.equals(stale);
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
