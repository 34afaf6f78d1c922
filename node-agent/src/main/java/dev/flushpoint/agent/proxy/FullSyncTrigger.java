package dev.flushpoint.agent.proxy;

import dev.flushpoint.api.Durations;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Snapshot;
import dev.flushpoint.dataplane.rules.StaleFlows;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** Makes kube-proxy do a full sync, and waits for it. kube-proxy has no signal or endpoint for this. */
public record FullSyncTrigger(KubeProxy proxy, ClusterApi cluster, Set<IpFamily> families) {
    private static final Duration LEASE_RETRY = Duration.ofSeconds(2);

    public void force() {
        force(Duration.ZERO);
    }

    /** @param delay how long to wait for another node to change the resync Service, before this node does */
    public void force(Duration delay) {
        if (proxy.usesCanaries()) {
            provoke(Set.of());
            awaitCanaries();
        } else {
            // A repair and a restore can overlap on one node. The Lease would admit both, and each would undo the
            // other's change.
            synchronized (cluster) {
                changeOrAwaitResyncService(delay);
            }
        }
    }

    /** Call this after a sync, which may have added Services that are in no dump. */
    public void deleteStaleFlows() {
        families.forEach(family -> StaleFlows.delete(proxy.routes(family)));
    }

    public boolean canariesMissing() {
        return proxy.usesCanaries()
                && families.stream().anyMatch(family -> rules(family).wiped());
    }

    /** kube-proxy makes its canaries after the sync that their loss caused, so their return marks its end. */
    public void awaitCanaries() {
        await(proxy.timerTime(), "make its canary chains again", () -> {
            // Fails at once if kube-proxy has ended, instead of waiting for a process that is gone.
            proxy.stats();
            return !canariesMissing();
        });
    }

    private void provoke(Set<Frontend> resyncService) {
        for (IpFamily family : families) {
            // Read outside the lock: this only removes, so it cannot double what a restore adds.
            Snapshot rules = rules(family);
            proxy.lock().apply(() -> rules.provokeFullSync(resyncService));
        }
    }

    /**
     * Every kube-proxy in the cluster syncs when the resync Service changes. So after a loss on many nodes only the
     * Lease's holder makes the change, which also triggers the full sync on the waiting nodes.
     */
    private void changeOrAwaitResyncService(Duration delay) {
        Set<Frontend> resyncService = cluster.resyncFrontends();
        List<IpFamily> moved = families.stream()
                .filter(family -> resyncService.stream().anyMatch(frontend -> frontend.family() == family))
                .toList();
        if (moved.isEmpty()) {
            throw new SystemException("the Service " + cluster.resyncService()
                    + ", by which a full sync is forced, is missing: install the chart again");
        }
        long began = proxy.clock().now();
        SyncStats start = proxy.stats();
        Duration lease = proxy.reactionTime().multipliedBy(3);
        for (Duration wait = delay;
                ;
                wait = LEASE_RETRY.plusMillis(ThreadLocalRandom.current().nextLong(LEASE_RETRY.toMillis()))) {
            if (wait.isPositive()) {
                provoke(resyncService);
                if (proxy.clock()
                        .until(wait, () -> proxy.stats().fullAttempts() >= start.fullAttempts() + moved.size())) {
                    return;
                }
            }
            if (cluster.tryAcquireLease(lease)) {
                try {
                    changeResyncService(resyncService, moved);
                    return;
                } finally {
                    cluster.releaseLease();
                }
            }
            if (proxy.clock().since(began).compareTo(lease.multipliedBy(2)) > 0) {
                throw new SystemException("other nodes kept the Lease " + cluster.resyncService()
                        + ", and their changes brought no full sync here");
            }
        }
    }

    /** Makes two changes. kube-proxy's sync of the first fails on the removed element, so the second sync is full. */
    private void changeResyncService(Set<Frontend> resyncService, List<IpFamily> moved) {
        moved.forEach(family -> cluster.setResyncEndpoint(family, false));
        SyncStats start = proxy.stats();
        provoke(resyncService);
        try {
            moved.forEach(family -> cluster.setResyncEndpoint(family, true));
            long addedAt = proxy.clock().now();
            // On a busy cluster other syncs go on meanwhile. Only one that fails, or is full, shows that this change
            // has arrived.
            await(
                    proxy.reactionTime(),
                    "sync after a Service change",
                    () -> failedOrFull(proxy.stats()) >= failedOrFull(start) + moved.size());
            // Another node's kube-proxy that has just synced would otherwise get both changes at once, and see none.
            proxy.clock()
                    .sleep(proxy.minSyncPeriod()
                            .orElse(Duration.ofSeconds(1))
                            .minus(proxy.clock().since(addedAt)));
        } finally {
            moved.forEach(family -> cluster.setResyncEndpoint(family, false));
        }
        await(
                proxy.reactionTime(),
                "do a full sync",
                () -> proxy.stats().fullAttempts() >= start.fullAttempts() + moved.size());
        // The last change must not be left to arrive during the next fault.
        Predicate<IpFamily> followed =
                family -> proxy.routes(family, resyncService::contains).routes().isEmpty();
        await(
                proxy.reactionTime(),
                "follow a Service change",
                () -> moved.stream().allMatch(followed));
    }

    private static long failedOrFull(SyncStats stats) {
        return stats.failures() + stats.fullAttempts();
    }

    private Snapshot rules(IpFamily family) {
        return proxy.dataplane(family).read();
    }

    private void await(Duration timeout, String what, BooleanSupplier done) {
        if (!proxy.clock().until(timeout, done)) {
            throw new SystemException(
                    "kube-proxy did not %s within %s".formatted(what, Durations.about(timeout.toMillis())));
        }
    }
}
