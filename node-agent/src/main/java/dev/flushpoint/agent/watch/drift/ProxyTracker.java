package dev.flushpoint.agent.watch.drift;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Tracks the node's kube-proxy process across restarts, and evaluates its health. */
final class ProxyTracker {
    /** Over twice what iptables mode takes at 5,000 Services. */
    private static final Duration FIRST_SYNC = Duration.ofMinutes(3);

    private final ProxyFinder finder;
    private final MonotonicClock clock;

    /** Whether a kube-proxy has run here and ended. */
    private boolean ended;

    private @Nullable KubeProxy proxy;
    private @Nullable SyncStats stats;
    private long statsAt;
    private long missingSince;
    private long searchedAt;
    private long foundAt;
    private boolean failing;
    private ConditionUpdate health = condition(Status.Unknown, Reason.NotChecked, "The agent is starting.");

    ProxyTracker(ProxyFinder finder, MonotonicClock clock) {
        this.clock = clock;
        missingSince = clock.now();
        this.finder = finder;
    }

    /** A search reads every process, so searches are frequent only in the first minute without kube-proxy. */
    Optional<KubeProxy> current() {
        if (proxy != null && !proxy.process().alive()) {
            proxy.close();
            proxy = null;
            stats = null;
            ended = true;
            missingSince = clock.now();
        }
        if (proxy == null
                && (clock.since(missingSince).toSeconds() < 60
                        || clock.since(searchedAt).toSeconds() >= 15)) {
            search();
        }
        return Optional.ofNullable(proxy);
    }

    private void search() {
        searchedAt = clock.now();
        try {
            EbpfDataPlanes.refuse();
            proxy = finder.find();
            foundAt = searchedAt;
            scrape();
        } catch (Refusal none) {
            if (none.reason() == Reason.ProxyUnhealthy) {
                health = condition(Status.False, Reason.NotAnswering, String.valueOf(none.getMessage()));
            } else if (none.reason() == Reason.NotChecked) {
                health = condition(Status.Unknown, Reason.NotChecked, String.valueOf(none.getMessage()));
            } else if (ended && none.reason() == Reason.NoKubeProxy) {
                health = condition(
                        Status.False,
                        Reason.ProxyGone,
                        "kube-proxy ran on this node and has ended, so its rules no longer follow the API. Find out why it does not start.");
            } else {
                String message = none.reason() == Reason.NoKubeProxy
                        ? "No kube-proxy runs on this node, or its metrics port is off."
                        : "An eBPF data plane serves ClusterIPs on this node.";
                health = condition(Status.Unknown, Reason.NotApplicable, message);
            }
        }
    }

    /** Scrapes kube-proxy's metrics, and updates its health. Empty if kube-proxy does not answer. */
    Optional<SyncStats> scrape() {
        KubeProxy asked = requireNonNull(proxy);
        try {
            SyncStats now = asked.promptStats();
            failing = stats != null && !now.caughtUpWith(stats) && (failing || now.failures() > stats.failures());
            stats = now;
            health = healthOf(now);
            return Optional.of(now);
        } catch (SystemException | IllegalArgumentException e) {
            health = condition(
                    Status.False,
                    Reason.NotAnswering,
                    "kube-proxy (pid %d) does not answer on its metrics port. Check whether it is frozen, or conntrack is full."
                            .formatted(asked.process().pid()));
            return Optional.empty();
        } finally {
            statsAt = clock.now();
        }
    }

    private ConditionUpdate healthOf(SyncStats now) {
        if (now.hasSynced()) {
            return failing
                    ? condition(Status.False, Reason.SyncsFailing, "kube-proxy's syncs are failing: read its log.")
                    : condition(Status.True, Reason.Healthy, "kube-proxy answers, and its syncs succeed.");
        }
        return clock.elapsed(FIRST_SYNC, foundAt)
                ? condition(
                        Status.False,
                        Reason.SyncsFailing,
                        "kube-proxy has never finished a sync. Read its log, and check its connection to the API server.")
                : condition(Status.Unknown, Reason.NotChecked, "kube-proxy has yet to finish its first sync.");
    }

    /** The latest metrics, scraped again after 30 seconds if kube-proxy is healthy, and each second otherwise. */
    Optional<SyncStats> lastStats() {
        boolean good = health.status() == Status.True && stats != null && stats.hasSynced();
        if (clock.since(statsAt).toSeconds() >= (good ? 30 : 1)) {
            scrape();
        }
        return Optional.ofNullable(stats).filter(SyncStats::hasSynced);
    }

    ConditionUpdate health() {
        return health;
    }

    private static ConditionUpdate condition(Status status, Reason reason, String message) {
        return new ConditionUpdate(ConditionType.ProxyHealthy, status, reason, message);
    }
}
