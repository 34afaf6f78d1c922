package dev.flushpoint.agent.drift;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.agent.repair.Repairer;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.ProxyMode;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.Snapshot;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Watches the node's rules for as long as the agent runs, on a thread of its own. */
public final class DriftMonitor {
    private static final Logger LOG = Logger.getLogger(DriftMonitor.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** Longer than a watch takes to open again at its routine end. */
    private static final Duration RECONNECT_TIME = Duration.ofSeconds(3);

    private final ServiceCache api;
    private final RepairCoordinator coordinator;
    private final Repairer repairer;
    private final MeterRegistry metrics;
    private final Consumer<State> publish;
    private final ProxyTracker tracker;
    private final IncidentHistory incidents;
    private final IncidentTracker chronicler;
    private final CheckInterval pace;
    private final MonotonicClock clock;
    private final Semaphore wake = new Semaphore(0);
    private final AtomicBoolean alarm = new AtomicBoolean();
    private final AtomicBoolean proxyWrote = new AtomicBoolean();
    private final RuleWriteLog writes;
    private final AtomicInteger servicesHit = new AtomicInteger();

    private DriftClassifier suspects;
    private @Nullable KubeProxy watched;
    private @Nullable ConfirmedDrift damage;

    /** Whether some of the damage is no experiment's doing. */
    private boolean real;

    private List<String> leftovers = List.of();
    private String sizes = "";
    private long apiVersion;
    private long pollAt;
    private long followingAt;

    /** Why RulesInSync is Unknown, if it is. */
    private @Nullable String doubt = "The agent is starting.";

    /** What the watch knows. */
    public record State(@Nullable ProxyInfo proxy, List<ConditionUpdate> claims, List<Incident> incidents) {}

    public DriftMonitor(
            ProxyFinder finder,
            ServiceCache api,
            RepairCoordinator coordinator,
            ClusterApi cluster,
            MeterRegistry metrics,
            List<Incident> earlier,
            Consumer<State> publish,
            MonotonicClock clock) {
        this.clock = clock;
        pollAt = clock.now();
        followingAt = pollAt;
        pace = new CheckInterval(pollAt);
        suspects = new DriftClassifier(pollAt);
        writes = new RuleWriteLog(this::written, clock);
        this.api = api;
        this.coordinator = coordinator;
        this.metrics = metrics;
        this.publish = publish;
        repairer = new Repairer(coordinator, cluster, metrics, clock);
        tracker = new ProxyTracker(finder, clock);
        incidents = new IncidentHistory(earlier);
        metrics.gauge("flushpoint.drift.services", servicesHit);
        chronicler = new IncidentTracker(incidents, tracker, writes, coordinator, metrics, clock);
    }

    public void start() {
        writes.start();
        Threads.vital("sentinel", () -> {
            while (true) {
                if (Uninterruptibles.tryAcquireUninterruptibly(wake, runOnce())) {
                    wake.drainPermits();
                }
            }
        });
    }

    /** One iteration. Returns how long to wait before the next, unless a write to the rules comes first. */
    Duration runOnce() {
        Duration delay = TICK;
        try {
            delay = turn();
        } catch (RuntimeException e) {
            LOG.warnf("Could not check the rules: %s", e.toString());
            doubt = "The rules could not be read: " + e.getMessage();
        }
        publish.accept(state());
        return delay;
    }

    void written(boolean foreign) {
        (foreign ? alarm : proxyWrote).set(true);
        wake.release();
    }

    /** Returns how long to rest. */
    private Duration turn() {
        KubeProxy proxy = tracker.current().orElse(null);
        chronicler.attributeEnding(proxy != null && proxy.equals(watched));
        if (!Objects.equals(proxy, watched)) {
            watched = proxy;
            suspects = new DriftClassifier(clock.now());
            damage = null;
            doubt = "kube-proxy or the agent has yet to read the cluster's Services.";
            repairer.forget();
            writes.kubeProxyIs(proxy == null ? 0 : proxy.process().pid());
            alarm.set(true);
        }
        SyncStats stats = proxy == null ? null : tracker.lastStats().orElse(null);
        followingAt = api.following() ? clock.now() : followingAt;
        if (proxy == null || stats == null || (doubt != null && !ready(stats))) {
            return TICK;
        }
        poll(proxy.mode());
        CheckInterval.Need need = need(proxy);
        Duration wait = pace.waitFor(need, clock.now());
        if (wait.isPositive()) {
            return Collections.min(List.of(wait, TICK));
        }
        check(proxy, stats, need);
        return TICK;
    }

    /** Each family has its own first sync, and the one in use can be the later by a minute. */
    private boolean ready(SyncStats stats) {
        List<IpFamily> used = api.table().stream()
                .flatMap(table -> Stream.of(IpFamily.values()).filter(table::uses))
                .toList();
        boolean ready = used.stream().anyMatch(stats::covers) && used.stream().noneMatch(stats::awaits);
        if (!ready) {
            tracker.ask();
        }
        return ready;
    }

    private void poll(ProxyMode mode) {
        long start = clock.now();
        if (start - pollAt >= 0) {
            String now = mode.fingerprint();
            alarm.compareAndSet(false, !now.equals(sizes));
            sizes = now;
            pollAt = start
                    + Math.min(
                            (clock.now() - start) * 50, Duration.ofSeconds(10).toNanos());
        }
    }

    private CheckInterval.Need need(KubeProxy proxy) {
        if (alarm.get()
                || (repairDue() && (real || coordinator.experiment().isEmpty()))
                || (damage != null && proxyWrote.get())) {
            return CheckInterval.Need.ALARM;
        }
        boolean deaf = !writes.listening() && proxy.mode().unannouncedBy(true).isEmpty();
        boolean awaited = damage != null && damage.cause() != Incident.Cause.LeftoverRules;
        if (coordinator.experiment().isPresent()
                && !suspects.undecidedBeyond(coordinator.experiment().get())) {
            // A reading takes time from the probes and from the repair.
            return CheckInterval.Need.ROUTINE;
        }
        return deaf
                        || awaited
                        || doubt != null
                        || suspects.undecided()
                        || proxyWrote.get()
                        || api.version() != apiVersion
                ? CheckInterval.Need.UNSETTLED
                : CheckInterval.Need.ROUTINE;
    }

    private void check(KubeProxy proxy, SyncStats before, CheckInterval.Need need) {
        alarm.set(false);
        proxyWrote.set(false);
        apiVersion = api.version();
        long start = clock.now();
        int known = suspects.proven().size();
        Map<IpFamily, Snapshot> snapshots;
        DesiredRoutes table = api.table().orElseThrow();
        Comparison reading;
        try {
            snapshots = RuleVerifier.snapshots(proxy, before.serving(table));
            reading = Comparison.of(start, snapshots, table, leftovers, clock);
            // A kube-proxy that says it is behind is given its whole period.
            suspects.update(reading, api, before.caughtUpWith(before) ? proxy.reactionTime() : proxy.timerTime());
        } finally {
            pace.read(need, start, clock.now(), suspects.proven().size() != known);
        }
        metrics.timer("flushpoint.drift.check").record(reading.endedAt() - start, TimeUnit.NANOSECONDS);
        List<DriftClassifier.PendingDifference> proven = suspects.proven();
        damage = proven.isEmpty()
                ? null
                : new ConfirmedDrift(proven, table, snapshots.values().stream().anyMatch(Snapshot::wiped));
        servicesHit.set(damage == null ? 0 : damage.services().size());
        Optional<RepairCoordinator.Experiment> experiment = coordinator.experiment();
        Optional<ConfirmedDrift> unexplained = Optional.ofNullable(damage)
                .flatMap(all -> experiment.isEmpty() ? Optional.of(all) : all.beyond(experiment.get()));
        Optional<ConfirmedDrift> realLoss = unexplained.filter(found -> found.cause() == Incident.Cause.RulesLost);
        real = realLoss.isPresent();
        realLoss.ifPresent(
                loss -> experiment.ifPresent(running -> running.onRealLoss().accept(loss.summary())));
        if (suspects.nothingLost()) {
            repairer.remember(snapshots);
        }
        // An earlier agent's or kube-proxy's incident stays open until its differences are gone or proven again.
        boolean unproven = damage == null && (suspects.overdue() || (!suspects.nothingLost() && doubt != null));
        doubt = !unproven
                ? null
                : suspects.overdue()
                        ? "Some rules differ from the agent's copy of the API, which the API server has not confirmed."
                        : "Some rules differ from the API, and may be on their way.";
        if (!unproven) {
            boolean explained = !real
                    && damage != null
                    && unexplained
                            .filter(found ->
                                    found.cause() == requireNonNull(damage).cause())
                            .isEmpty();
            chronicler.record(
                    realLoss.orElse(damage),
                    explained ? experiment.orElseThrow().name() : null,
                    proxy,
                    before,
                    () -> repair(proxy));
        }
        if (need == CheckInterval.Need.ROUTINE
                || (need == CheckInterval.Need.ALARM && damage == null)
                || !leftovers.isEmpty()) {
            List<String> found = proxy.modes().leftovers(proxy.mode(), snapshots.keySet());
            proxyWrote.compareAndSet(false, !found.equals(leftovers));
            leftovers = found;
        }
    }

    private void repair(KubeProxy proxy) {
        ConfirmedDrift found = damage;
        if (found != null && repairDue()) {
            // Any Service shows whether the agent's copy is live, and one that was hit is the best to ask about.
            BooleanSupplier current = () -> Stream.concat(
                                    found.services().stream(),
                                    found.api().routes().values().stream().map(Route::service))
                            .limit(1)
                            .anyMatch(api::confirms)
                    && api.version() == apiVersion;
            alarm.compareAndSet(
                    false,
                    repairer.repair(
                            proxy,
                            found.api(),
                            current,
                            found.families(),
                            found.first().seenAt(),
                            real));
        }
    }

    private boolean repairDue() {
        return damage != null
                && damage.cause() == Incident.Cause.RulesLost
                && repairer.due(damage.first().seenAt());
    }

    private State state() {
        return new State(
                watched == null ? null : watched.info(),
                new DataplaneConditions(
                                watched != null,
                                tracker.health(),
                                incidents,
                                doubt,
                                !api.following() && clock.since(followingAt).compareTo(RECONNECT_TIME) >= 0)
                        .all(),
                incidents.all());
    }
}
