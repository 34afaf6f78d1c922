package dev.flushpoint.agent.repair;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.DesiredRoutes;
import dev.flushpoint.agent.dataplane.FlushScope;
import dev.flushpoint.agent.dataplane.RuleChange;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.flush.FlushKind;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/** The automatic repair: puts lost rules back from the last good dump, and has kube-proxy write them all again. */
public final class Repairer {
    private static final Logger LOG = Logger.getLogger(Repairer.class);

    private static final Duration RESYNC_REST = Duration.ofSeconds(5);
    private static final int MOST_RESYNC_RESTS = 60;
    private static final Duration LONGEST_FIRST_DELAY = Duration.ofSeconds(2);

    private final RepairCoordinator interlock;
    private final ClusterApi cluster;
    private final Counter repairs;
    private final Counter failures;
    private final RepairBackoff backOff = new RepairBackoff();
    private final Map<Family, String> good = new EnumMap<>(Family.class);

    public Repairer(RepairCoordinator interlock, ClusterApi cluster, MeterRegistry metrics) {
        this.interlock = interlock;
        this.cluster = cluster;
        repairs = metrics.counter("flushpoint.repairs");
        failures = metrics.counter("flushpoint.repair.failures");
    }

    public void remember(Map<Family, Snapshot> snapshots) {
        if (interlock.repairIsOn()) {
            snapshots.forEach((family, snapshot) -> good.put(family, snapshot.text()));
        }
    }

    /** Another kube-proxy may use another mode. */
    public void forget() {
        good.clear();
    }

    public boolean due(long lostAt) {
        return interlock.repairIsOn() && backOff.allows(lostAt, System.nanoTime());
    }

    /**
     * Returns whether it acted.
     *
     * @param apiIsCurrent asks the API server whether the agent's copy of it can be trusted
     * @param real whether some of the damage is no experiment's doing
     */
    public boolean repair(
            KubeProxy proxy,
            DesiredRoutes api,
            BooleanSupplier apiIsCurrent,
            Set<Family> damaged,
            long lostAt,
            boolean real) {
        boolean acted = interlock.repair(
                real,
                () -> {
                    boolean wrote = false;
                    for (Family family : Sets.intersection(damaged, good.keySet())) {
                        wrote |= putBack(proxy, api, apiIsCurrent, family);
                    }
                    return wrote;
                },
                () -> resync(new FullSyncTrigger(proxy, cluster, damaged)));
        if (acted) {
            backOff.repaired(lostAt, System.nanoTime());
            repairs.increment();
        }
        return acted;
    }

    /** Returns whether it may have written, as an edit that fails halfway has. */
    private boolean putBack(KubeProxy proxy, DesiredRoutes api, BooleanSupplier apiIsCurrent, Family family) {
        AtomicBoolean wrote = new AtomicBoolean();
        attempt("put the rules back", () -> {
            Snapshot dump = proxy.dataplane(family).load(requireNonNull(good.get(family)));
            Consumer<Supplier<RuleChange>> apply = edit -> proxy.lock().applyAllItCan(() -> {
                RuleChange planned = edit.get();
                wrote.set(!planned.isEmpty());
                return planned;
            });
            apply.accept(() -> gaps(dump, proxy, api));
            // Other damage takes the whole dump, and so needs one that the API has not moved on from.
            if (!wrote.get() && api.differences(dump.table()).isEmpty() && apiIsCurrent.getAsBoolean()) {
                apply.accept(dump::restore);
            }
            StaleFlows.delete(dump.table());
        });
        return wrote.get();
    }

    /** Filling gaps overwrites nothing that kube-proxy has written. */
    private static RuleChange gaps(Snapshot dump, KubeProxy proxy, DesiredRoutes api) {
        return dump.repair(new FlushScope(
                proxy.info().mode() == ProxyInfo.Mode.nftables ? FlushKind.Rules : FlushKind.Everything,
                Maps.filterValues(api.routes(), route -> !route.allowed().isEmpty())
                        .keySet()));
    }

    /** Many nodes can lose their rules at once, so every try starts after a random delay. */
    private void resync(FullSyncTrigger resync) {
        Duration delay = Duration.ofMillis(1 + ThreadLocalRandom.current().nextLong(LONGEST_FIRST_DELAY.toMillis()));
        for (int tries = 1; !attempt("make kube-proxy resync", () -> resync.force(delay)); tries++) {
            long longest = RESYNC_REST.toMillis() * Math.min(tries, MOST_RESYNC_RESTS);
            if (Poll.until(
                    Duration.ofMillis(ThreadLocalRandom.current().nextLong(longest)),
                    () -> !resync.proxy().process().alive())) {
                return;
            }
        }
        attempt("delete stale flows", resync::deleteStaleFlows);
    }

    private boolean attempt(String what, Runnable step) {
        try {
            step.run();
            return true;
        } catch (RuntimeException e) {
            failures.increment();
            LOG.warnf("The repair could not %s: %s", what, e.getMessage());
            return false;
        }
    }
}
