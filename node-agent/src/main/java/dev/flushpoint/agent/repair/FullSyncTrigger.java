package dev.flushpoint.agent.repair;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.Frontend;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/** Makes kube-proxy do a full sync, and waits for it. kube-proxy has no signal or endpoint for this. */
public record FullSyncTrigger(KubeProxy proxy, ClusterApi cluster, Set<Family> families) {

    private static final Duration LEASE_RETRY = Duration.ofSeconds(2);

    public void force() {
        force(Duration.ZERO);
    }

    /** @param delay how long to wait for another node's change to the lever, before making one */
    public void force(Duration delay) {
        if (proxy.info().mode() == ProxyInfo.Mode.iptables) {
            provoke(Set.of());
            awaitCanaries();
        } else {
            shareOrPullLever(delay);
        }
    }

    /** For after a sync, which may have brought Services that no dump knows. */
    public void deleteStaleFlows() {
        families.forEach(
                family -> StaleFlows.delete(proxy.dataplane(family).read().table()));
    }

    public boolean canariesMissing() {
        return proxy.info().mode() == ProxyInfo.Mode.iptables
                && families.stream()
                        .anyMatch(family -> proxy.dataplane(family).read().lacksCanaries());
    }

    /** kube-proxy makes its canaries after the sync that their loss caused, so their return marks its end. */
    public void awaitCanaries() {
        await(proxy.timerTime(), "make its canary chains again", () -> {
            // Fails at once if kube-proxy has ended, instead of waiting for a process that is gone.
            proxy.stats();
            return !canariesMissing();
        });
    }

    private void provoke(Set<Frontend> lever) {
        families.forEach(family ->
                proxy.lock().apply(() -> proxy.dataplane(family).read().provokeFullSync(lever)));
    }

    /**
     * Every kube-proxy in the cluster syncs when the lever changes. So after a loss on many nodes only the Lease's holder
     * changes it, and that change also brings the full sync on the nodes that wait.
     */
    private void shareOrPullLever(Duration delay) {
        Set<Frontend> lever = cluster.services().frontendsOf(cluster.lever());
        List<Family> moved = families.stream()
                .filter(family -> lever.stream().anyMatch(frontend -> frontend.family() == family))
                .toList();
        if (moved.isEmpty()) {
            throw new SystemException("the Service " + cluster.lever()
                    + ", by which a full sync is forced, is missing: install the chart again");
        }
        long began = System.nanoTime();
        SyncStats start = proxy.stats();
        Duration lease = proxy.reactionTime().multipliedBy(3);
        for (Duration wait = delay;
                ;
                wait = LEASE_RETRY.plusMillis(ThreadLocalRandom.current().nextLong(LEASE_RETRY.toMillis()))) {
            if (wait.isPositive()) {
                provoke(lever);
                if (Poll.until(wait, () -> proxy.stats().fullAttempts() >= start.fullAttempts() + moved.size())) {
                    return;
                }
            }
            if (cluster.tryAcquireLease(lease)) {
                try {
                    pullLever(lever, moved);
                    return;
                } finally {
                    cluster.releaseLease();
                }
            }
            if (Poll.since(began).compareTo(lease.multipliedBy(2)) > 0) {
                throw new SystemException("other nodes kept the Lease " + cluster.lever()
                        + ", and their changes brought no full sync here");
            }
        }
    }

    /** Two changes to the lever: the first meets the missing element and fails, so the second is synced in full. */
    private void pullLever(Set<Frontend> lever, List<Family> moved) {
        moved.forEach(family -> cluster.setLever(family, false));
        SyncStats start = proxy.stats();
        provoke(lever);
        try {
            moved.forEach(family -> cluster.setLever(family, true));
            await(
                    proxy.reactionTime(),
                    "sync after a Service change",
                    () -> proxy.stats().attempts() >= start.attempts() + moved.size());
        } finally {
            moved.forEach(family -> cluster.setLever(family, false));
        }
        await(
                proxy.reactionTime(),
                "do a full sync",
                () -> proxy.stats().fullAttempts() >= start.fullAttempts() + moved.size());
        // The last change must not be left to arrive during the next fault.
        await(
                proxy.reactionTime(),
                "follow a Service change",
                () -> moved.stream()
                        .allMatch(family -> Collections.disjoint(
                                lever,
                                proxy.dataplane(family).read().table().routes().keySet())));
    }

    private static void await(Duration patience, String what, BooleanSupplier done) {
        if (!Poll.until(patience, done)) {
            throw new SystemException(
                    "kube-proxy did not %s within %s".formatted(what, Durations.about(patience.toMillis())));
        }
    }
}
