package dev.flushpoint.agent.drift;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.dataplane.Difference;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.fault.Cluster;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.linux.TableSizes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.repair.Interlock;
import dev.flushpoint.agent.repair.Repairer;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Watches the node's rules for as long as the agent runs, on a thread of its own. */
public final class Sentinel {
    private static final Logger LOG = Logger.getLogger(Sentinel.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** A reading can see a change a moment before its notification has been handled. */
    private static final long NOTIFICATION_LAG = Duration.ofMillis(100).toNanos();

    private final ApiView api;
    private final Interlock interlock;
    private final Repairer repairer;
    private final MeterRegistry metrics;
    private final Consumer<State> publish;
    private final ProxyTracker tracker;
    private final Incidents incidents;
    private final Pace pace = new Pace();
    private final Semaphore wake = new Semaphore(0);
    private final AtomicBoolean alarm = new AtomicBoolean();
    private final AtomicBoolean proxyWrote = new AtomicBoolean();
    private final WriteLog writes = new WriteLog(this::written);
    private final AtomicInteger servicesHit = new AtomicInteger();

    private Suspects suspects = new Suspects();
    private @Nullable KubeProxy watched;
    private @Nullable Damage damage;
    private @Nullable Opening opening;
    private List<String> leftovers = List.of();
    private String sizes = "";
    private long apiVersion;
    private long pollAt = System.nanoTime();
    private long followingAt = System.nanoTime();

    /** Why RulesInSync is Unknown, if it is. */
    private @Nullable String doubt = "The agent is starting.";

    /** What the watch knows. */
    public record State(@Nullable ProxyInfo proxy, List<Condition.Claim> claims, List<Incident> incidents) {}

    /** How things stood when the open incident began. */
    private record Opening(long at, HostProcess proxy, SyncStats stats, Difference.Kind worst) {}

    public Sentinel(
            ProxyFinder finder,
            ApiView api,
            Interlock interlock,
            Cluster cluster,
            MeterRegistry metrics,
            List<Incident> earlier,
            Consumer<State> publish) {
        this.api = api;
        this.interlock = interlock;
        this.metrics = metrics;
        this.publish = publish;
        repairer = new Repairer(interlock, cluster, metrics);
        tracker = new ProxyTracker(finder);
        incidents = new Incidents(earlier);
        metrics.gauge("flushpoint.drift.services", servicesHit);
        for (Incident.Cause cause : Incident.Cause.values()) {
            List.of(true, false).forEach(experiment -> counter(cause, experiment));
        }
    }

    private Counter counter(Incident.Cause cause, boolean experiment) {
        return metrics.counter(
                "flushpoint.incidents", "cause", cause.name(), "experiment", Boolean.toString(experiment));
    }

    public void start() {
        writes.start();
        Threads.vital("sentinel", () -> {
            while (true) {
                Duration rest = TICK;
                try {
                    rest = turn();
                } catch (RuntimeException e) {
                    LOG.warnf("Could not check the rules: %s", e.toString());
                    doubt = "The rules could not be read: " + e.getMessage();
                }
                publish.accept(state());
                if (Uninterruptibles.tryAcquireUninterruptibly(wake, rest)) {
                    wake.drainPermits();
                }
            }
        });
    }

    private void written(boolean foreign) {
        (foreign ? alarm : proxyWrote).set(true);
        wake.release();
    }

    /** Returns how long to rest. */
    private Duration turn() {
        KubeProxy proxy = tracker.current().orElse(null);
        if (!Objects.equals(proxy, watched)) {
            watched = proxy;
            suspects = new Suspects();
            damage = null;
            doubt = "kube-proxy or the agent has yet to read the cluster's Services.";
            repairer.forget();
            writes.kubeProxyIs(proxy == null ? 0 : proxy.process().pid());
            alarm.set(true);
        }
        SyncStats stats = proxy == null ? null : tracker.lastStats().orElse(null);
        followingAt = api.following() ? System.nanoTime() : followingAt;
        if (proxy == null || stats == null || (doubt != null && !ready(stats))) {
            return TICK;
        }
        poll(proxy.info());
        Pace.Need need = need(proxy);
        Duration wait = pace.waitFor(need, System.nanoTime());
        if (wait.isPositive()) {
            return Collections.min(List.of(wait, TICK));
        }
        check(proxy, stats, need);
        return TICK;
    }

    /** Each family has its own first sync, and the one in use can be the later by a minute. */
    private boolean ready(SyncStats stats) {
        List<Family> used = api.table().stream()
                .flatMap(table -> Stream.of(Family.values()).filter(table::uses))
                .toList();
        boolean ready = used.stream().anyMatch(stats::covers) && used.stream().noneMatch(stats::awaits);
        if (!ready) {
            tracker.ask();
        }
        return ready;
    }

    private void poll(ProxyInfo proxy) {
        long start = System.nanoTime();
        if (start - pollAt >= 0) {
            String now = (proxy.mode() == ProxyInfo.Mode.ipvs ? TableSizes.ipvs() : "")
                    + (proxy.backend() != ProxyInfo.Backend.legacy
                            ? ""
                            : Stream.of(Family.values())
                                    .map(family ->
                                            TableSizes.legacy(family, "nat") + TableSizes.legacy(family, "filter"))
                                    .collect(Collectors.joining()));
            alarm.compareAndSet(false, !now.equals(sizes));
            sizes = now;
            pollAt = start
                    + Math.min(
                            (System.nanoTime() - start) * 50,
                            Duration.ofSeconds(10).toNanos());
        }
    }

    private Pace.Need need(KubeProxy proxy) {
        boolean repairDue = damage != null
                && damage.cause() == Incident.Cause.RulesLost
                && repairer.due(damage.first().seenAt())
                && interlock.experiment().isEmpty();
        if (alarm.get() || repairDue || (damage != null && proxyWrote.get())) {
            return Pace.Need.ALARM;
        }
        boolean deaf = !writes.listening() && proxy.info().backend() != ProxyInfo.Backend.legacy;
        boolean awaited = damage != null && damage.cause() != Incident.Cause.LeftoverRules;
        if (interlock.experiment().isPresent()) {
            // A reading takes time from the probes and from the repair.
            return Pace.Need.ROUTINE;
        }
        return deaf
                        || awaited
                        || doubt != null
                        || suspects.undecided()
                        || proxyWrote.get()
                        || api.version() != apiVersion
                ? Pace.Need.UNSETTLED
                : Pace.Need.ROUTINE;
    }

    private void check(KubeProxy proxy, SyncStats before, Pace.Need need) {
        alarm.set(false);
        proxyWrote.set(false);
        apiVersion = api.version();
        long start = System.nanoTime();
        int known = suspects.proven().size();
        Map<Family, Snapshot> snapshots = new EnumMap<>(Family.class);
        ApiTable table = api.table().orElseThrow();
        Reading reading;
        try {
            Stream.of(Family.values())
                    .filter(family -> table.uses(family) && before.covers(family))
                    .forEach(family ->
                            snapshots.put(family, proxy.dataplane(family).read()));
            reading = Reading.of(start, snapshots, table, leftovers);
            // A kube-proxy that says it is behind is given its whole period.
            suspects.update(reading, api, before.caughtUpWith(before) ? proxy.reactionTime() : proxy.timerTime());
        } finally {
            pace.read(need, start, System.nanoTime(), suspects.proven().size() != known);
        }
        metrics.timer("flushpoint.drift.check").record(reading.endedAt() - start, TimeUnit.NANOSECONDS);
        List<Suspects.Suspect> proven = suspects.proven();
        damage = proven.isEmpty()
                ? null
                : new Damage(proven, table, snapshots.values().stream().anyMatch(Snapshot::wiped));
        servicesHit.set(damage == null ? 0 : damage.services().size());
        if (suspects.nothingLost()) {
            repairer.remember(snapshots);
        }
        // An earlier agent's or kube-proxy's incident stays open until its differences are gone or proven again.
        boolean unproven = damage == null && !suspects.nothingLost() && doubt != null;
        doubt = unproven ? "Some rules differ from the API, and may be on their way." : null;
        if (!unproven) {
            record(proxy, before);
        }
        if (need == Pace.Need.ROUTINE || (need == Pace.Need.ALARM && damage == null) || !leftovers.isEmpty()) {
            List<String> found = proxy.leftovers();
            proxyWrote.compareAndSet(false, !found.equals(leftovers));
            leftovers = found;
        }
    }

    private void record(KubeProxy proxy, SyncStats before) {
        Damage found = damage;
        long now = System.nanoTime();
        String experiment = found == null
                ? null
                : interlock.experimentCausing(found.cause()).orElse(null);
        if (found != null
                && found.cause() == Incident.Cause.RulesLost
                && repairer.due(found.first().seenAt())) {
            alarm.compareAndSet(
                    false,
                    repairer.repair(
                            proxy, found.api(), found.families(), found.first().seenAt()));
        }
        Optional<SyncStats> stats = tracker.ask();
        incidents
                .open()
                .filter(open -> found == null || supersedes(found, open))
                .ifPresent(open -> incidents.end(
                        Instant.now(), found == null ? ender(open, proxy, stats) : Incident.EndedBy.Superseded));
        if (found != null && incidents.open().isEmpty()) {
            Writer writer = found.cause() != Incident.Cause.RulesLost
                    ? null
                    : Blame.of(
                            proxy.info(),
                            found.has(Difference.Kind.HOOK),
                            writes.between(
                                    found.first().soundAt(), found.first().seenAt() + NOTIFICATION_LAG),
                            stats.filter(after -> after.attempts() == before.attempts() && after.caughtUpWith(after))
                                    .isEmpty());
            boolean ours = experiment != null && (writer == null || writer.parentPid() == null);
            incidents.begin(found.incident(proxy.info(), ours ? null : writer, ours ? experiment : null));
            opening = new Opening(
                    now,
                    proxy.process(),
                    stats.orElse(before),
                    found.first().difference().kind());
            counter(found.cause(), ours).increment();
        }
    }

    /** Another cause, a worse loss, or one that has outlived the experiment that it was put down to. */
    private boolean supersedes(Damage found, Incident open) {
        return open.cause() != found.cause()
                || (open.experiment() != null && interlock.experiment().isEmpty())
                || (open.experiment() == null
                        && opening != null
                        && found.first().kernelMoved().orElse(false)
                        && found.first().difference().kind().compareTo(opening.worst) < 0);
    }

    private Incident.EndedBy ender(Incident open, KubeProxy proxy, Optional<SyncStats> stats) {
        Opening start = opening;
        if (start == null || open.cause() == Incident.Cause.LeftoverRules) {
            return Incident.EndedBy.Unknown;
        }
        if (interlock.repairedSince(start.at)) {
            return Incident.EndedBy.Repair;
        }
        if (open.experiment() != null) {
            return Incident.EndedBy.Experiment;
        }
        if (!start.proxy.equals(proxy.process())) {
            return Incident.EndedBy.ProxyRestart;
        }
        // kube-proxy counts a sync a moment after its rules are in the kernel.
        boolean synced = stats.isPresent()
                && Poll.until(
                        TICK,
                        () -> tracker.ask()
                                .filter(now -> now.successesSince(start.stats) > 0)
                                .isPresent());
        return synced ? Incident.EndedBy.KubeProxy : Incident.EndedBy.Unknown;
    }

    private State state() {
        Condition.Claim health = tracker.health();
        Optional<Incident> open = incidents.open().filter(_ -> watched != null && doubt == null);
        if (health.status() == Condition.Status.True
                && open.filter(incident -> incident.cause() == Incident.Cause.ProxyStalled)
                        .isPresent()) {
            health = new Condition.Claim(
                    ConditionType.ProxyHealthy,
                    Condition.Status.False,
                    Reason.NotFollowing,
                    "kube-proxy answers, but has not written changes that the API has. Check its connection to the API server.");
        }
        Condition.Claim rules = open.map(incident -> new Condition.Claim(
                        ConditionType.RulesInSync,
                        Condition.Status.False,
                        incident.cause().name(),
                        incident.describe()))
                .orElseGet(this::withoutIncident);
        Condition.Claim stable = incidents.stability(Instant.now());
        return new State(
                watched == null ? null : watched.info(),
                List.of(
                        rules,
                        rules.status() == Condition.Status.Unknown && stable.status() == Condition.Status.True
                                ? new Condition.Claim(stable.type(), rules.status(), rules.reason(), rules.message())
                                : stable,
                        health),
                incidents.all());
    }

    private Condition.Claim withoutIncident() {
        if (watched == null) {
            boolean silent = tracker.health().reason().equals(Reason.NotAnswering.name());
            return new Condition.Claim(
                    ConditionType.RulesInSync,
                    Condition.Status.Unknown,
                    silent ? Reason.NotChecked : Reason.NotApplicable,
                    tracker.health().message());
        }
        if (doubt == null && Poll.since(followingAt).toSeconds() >= 30) {
            return new Condition.Claim(
                    ConditionType.RulesInSync,
                    Condition.Status.Unknown,
                    Reason.NotChecked,
                    "The agent's watches of the API are down, so only a lost hook would be noticed.");
        }
        return doubt == null
                ? new Condition.Claim(
                        ConditionType.RulesInSync,
                        Condition.Status.True,
                        Reason.InSync,
                        "The kernel's Service rules match the API.")
                : new Condition.Claim(ConditionType.RulesInSync, Condition.Status.Unknown, Reason.NotChecked, doubt);
    }
}
