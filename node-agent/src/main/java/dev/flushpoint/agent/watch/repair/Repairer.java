package dev.flushpoint.agent.watch.repair;

import com.google.common.collect.Comparators;
import com.google.common.collect.Maps;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.FullSyncTrigger;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Reading;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.StaleFlows;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The repair. Chains that a flush has emptied come back from the copy of the rules at once, on a thread that waits for
 * nothing else. Any loss that a check then still finds is put back from the last good reading, and kube-proxy is made
 * to write all its rules again.
 */
public final class Repairer {
    private static final Logger LOG = Logger.getLogger(Repairer.class);

    /** A firewall's script deletes the chains right after it has flushed them, and fails if they have rules again. */
    private static final Duration AFTER_A_FLUSH = Duration.ofMillis(40);

    private static final Duration WHILE_HELD = Duration.ofSeconds(1);

    private final RepairCoordinator coordinator;
    private final ServiceCache api;
    private final ClusterApi cluster;
    private final Runnable onRepaired;
    private final MonotonicClock clock;
    private final Counter repairs;
    private final Counter failures;
    private final Resync resync;
    private final RepairPace pace = new RepairPace();
    private final MonitorLoop follower = new MonitorLoop("repair", this::follow);
    private volatile @Nullable Followed followed;

    /** The latest loss in the copy for which the automatic repair has done what it can. */
    private volatile OptionalLong handled = OptionalLong.empty();

    private record Followed(KubeProxy proxy, RuleCopy copy) {}

    /**
     * A loss of rules that a check has confirmed.
     *
     * @param good the last reading in which none was lost
     * @param seenAt when it was first seen
     * @param real whether rules were lost that no experiment explains
     */
    public record Loss(
            Map<IpFamily, Reading> good,
            Set<IpFamily> families,
            @Nullable String service,
            long seenAt,
            boolean real) {}

    /** @param onRepaired asks for a check */
    public Repairer(
            RepairCoordinator coordinator,
            ServiceCache api,
            ClusterApi cluster,
            MeterRegistry metrics,
            Runnable onRepaired,
            MonotonicClock clock) {
        this.coordinator = coordinator;
        this.api = api;
        this.cluster = cluster;
        this.onRepaired = onRepaired;
        this.clock = clock;
        repairs = metrics.counter("flushpoint.repairs");
        failures = metrics.counter("flushpoint.repair.failures");
        resync = new Resync(coordinator, failures);
    }

    /** The one that follows the copy, and the one for the resync. */
    public List<MonitorLoop> loops() {
        return List.of(follower, resync.loop);
    }

    /** @param copy null if there is no kube-proxy, or its mode has no copy */
    public void follow(@Nullable KubeProxy proxy, @Nullable RuleCopy copy) {
        followed = proxy == null || copy == null ? null : new Followed(proxy, copy);
    }

    /** Tells of a transaction that changed Service rules. */
    public void rulesChanged() {
        follower.wake();
    }

    public boolean resyncing() {
        return resync.underWay();
    }

    /** Whether chains are being put back from the copy, or are about to be. A check would only slow that down. */
    public boolean restoring() {
        Followed now = followed;
        return now != null
                && unhandledLoss(now.copy.latest()).stream()
                        .anyMatch(lostAt ->
                                !held() && pace.delay(lostAt, clock.now()).isZero());
    }

    private OptionalLong unhandledLoss(RuleCopy.State state) {
        return coordinator.repairIsOn() && !state.lostAt().equals(handled) ? state.lostAt() : OptionalLong.empty();
    }

    private boolean held() {
        return coordinator
                .experiment()
                .filter(running -> running.removesChains() && !running.testsRepair())
                .isPresent();
    }

    private Duration follow() {
        Followed now = followed;
        if (now == null || !now.proxy.process().alive()) {
            return MonitorLoop.UNTIL_WOKEN;
        }
        OptionalLong lostAt = unhandledLoss(now.copy.refresh());
        if (lostAt.isEmpty()) {
            return MonitorLoop.UNTIL_WOKEN;
        }
        try (RepairCoordinator.Hold _ = coordinator.beginRepair()) {
            Duration wait = held()
                    ? WHILE_HELD
                    : Comparators.max(
                            pace.delay(lostAt.getAsLong(), clock.now()),
                            AFTER_A_FLUSH.minus(clock.since(lostAt.getAsLong())));
            if (wait.isPositive()) {
                return wait;
            }
            if (restoreChains(now).wrote()) {
                count(lostAt.getAsLong());
            }
            handled = lostAt;
        }
        onRepaired.run();
        return Duration.ZERO;
    }

    /** An experiment's own restore may be adding the same hooks, so beside one this takes the lock. */
    private RepairResult restoreChains(Followed now) {
        return attempt(onWrite -> {
            ChainRestorer restorer =
                    new ChainRestorer(now.copy, () -> api.table().orElseThrow(), onWrite);
            if (coordinator.experiment().isPresent()) {
                now.proxy.lock().whileHeld(restorer::restore);
            } else {
                restorer.restore();
            }
        });
    }

    /** Whether the automatic repair should act on a loss that was first seen at that time. */
    public boolean due(long lostAt) {
        return coordinator.repairIsOn()
                && !restoring()
                && pace.delay(lostAt, clock.now()).isZero()
                && !(resyncing() && pace.tried(lostAt));
    }

    /** Empty if an experiment has its fault in place. One that tests the repair allows it, and does its own resync. */
    public Optional<RepairResult> repair(KubeProxy proxy, Loss loss) {
        try (RepairCoordinator.Hold _ = coordinator.beginRepair()) {
            Optional<RepairCoordinator.Experiment> holder =
                    coordinator.experiment().filter(_ -> !loss.real);
            if (holder.filter(running -> !running.testsRepair()).isPresent()) {
                return Optional.empty();
            }
            Followed now = followed;
            List<Reading> good = List.copyOf(
                    Maps.filterKeys(loss.good, loss.families::contains).values());
            RepairResult result = now == null ? RepairResult.NOTHING : restoreChains(now);
            for (Reading reading : good) {
                DesiredRoutes wanted = api.table().orElseThrow();
                result = result.and(apply(
                        proxy,
                        reading,
                        () -> reading.rules()
                                .repairLoss(new RestorableBackends(reading.routes(), wanted), wanted.served())));
            }
            boolean wrote = result.wrote();
            resync.request(
                    new FullSyncTrigger(proxy, cluster, loss.families),
                    () -> good.stream().filter(_ -> !wrote).forEach(reading -> overwrite(proxy, reading, loss.service)),
                    holder.isEmpty());
            count(loss.seenAt);
            return Optional.of(result);
        }
    }

    /** Rules that were changed or added must be overwritten, which is safe only if the saved ones match the API. */
    private void overwrite(KubeProxy proxy, Reading good, @Nullable String service) {
        BooleanSupplier matches =
                () -> api.table().orElseThrow().differences(good.routes()).isEmpty();
        if (matches.getAsBoolean() && api.confirms(service) && matches.getAsBoolean()) {
            var _ = apply(proxy, good, good.rules()::restore);
            onRepaired.run();
        }
    }

    private RepairResult apply(KubeProxy proxy, Reading good, Supplier<RuleChange> change) {
        RepairResult result = attempt(onWrite -> proxy.lock().applyAllItCan(() -> {
            RuleChange planned = change.get();
            if (!planned.isEmpty()) {
                onWrite.run();
            }
            return planned;
        }));
        // A write that failed may have put some Services back, and their stale flows would keep them broken.
        return result.equals(RepairResult.NOTHING)
                ? result
                : result.and(attempt(_ -> StaleFlows.delete(good.routes())));
    }

    private RepairResult attempt(Consumer<Runnable> write) {
        long start = clock.now();
        AtomicBoolean wrote = new AtomicBoolean();
        try {
            write.accept(() -> {
                wrote.set(true);
                coordinator.repairedNow();
            });
        } catch (RuntimeException e) {
            failures.increment();
            LOG.warnf("The repair could not restore the rules: %s", e.getMessage());
            return new RepairResult(false, String.valueOf(e.getMessage()));
        }
        if (wrote.get()) {
            LOG.infof("The repair has ended after %d ms", clock.since(start).toMillis());
        }
        return new RepairResult(wrote.get(), null);
    }

    /** A loss counts once, however many steps it takes. */
    private void count(long lostAt) {
        repairs.increment(pace.tried(lostAt) ? 0 : 1);
        pace.repaired(lostAt, clock.now());
    }
}
