package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.FullSyncTrigger;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import dev.flushpoint.dataplane.rules.StaleFlows;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Undoes a flush: merges the journal's rules back, and then has kube-proxy correct whatever changed meanwhile. */
final class FlushRestorer implements Restorer {
    private static final int MERGES_BEFORE_RESYNC = 3;

    private final FlushUndo undo;
    private final ProxyFinder finder;
    private final ClusterApi cluster;
    private final @Nullable Before before;

    private @Nullable KubeProxy proxy;
    private int failedMerges;
    private CompletableFuture<?> fallback = CompletableFuture.completedFuture(true);
    private volatile @Nullable Duration repairTime;
    private long restoredAt;
    private boolean resynced;
    private boolean repairedAutomatically;

    /**
     * What the injection knew, and a restarted agent does not.
     *
     * @param proxy closed by the injection, not by the restorer
     * @param rules the journal's dumps, which take a second to parse again at 5,000 Services
     */
    record Before(KubeProxy proxy, SyncStats stats, List<Snapshot> rules, RuleReturnMonitor monitor) {}

    FlushRestorer(FlushUndo undo, ProxyFinder finder, ClusterApi cluster, @Nullable Before before) {
        this.undo = undo;
        this.finder = finder;
        this.cluster = cluster;
        this.before = before;
        this.proxy = before == null ? null : before.proxy;
    }

    /** How long the restore took. Empty if there was nothing left to restore. */
    Optional<Duration> repairTime() {
        return Optional.ofNullable(repairTime);
    }

    /** Notes that the automatic repair restored an old dump, so {@link #verify} must force a full sync. */
    void followAutomaticRepair() {
        repairedAutomatically = true;
    }

    long restoredAt() {
        return restoredAt;
    }

    @Override
    public void restore() {
        if (before != null) {
            // Further polling would compete with the restore for CPU and memory.
            before.monitor.stop();
        }
        if (undo.dumps().isEmpty()) {
            return;
        }
        KubeProxy owner = runningOrLast();
        long start = owner.clock().now();
        if (failedMerges >= MERGES_BEFORE_RESYNC && fallback.isDone()) {
            failedMerges = 0;
            // kube-proxy's own sync may work where the tools do not. Forcing it can wait for the API, and a merge must
            // not.
            fallback = CompletableFuture.runAsync(
                            new FullSyncTrigger(owner, cluster, undo.dumps().keySet())::force,
                            Thread::startVirtualThread)
                    .thenRun(() -> repairTime = owner.clock().since(start));
        }
        failedMerges++;
        List<Snapshot> snapshots = snapshots(owner);
        AtomicBoolean writes = new AtomicBoolean();
        try {
            owner.lock().applyAllItCan(() -> {
                RuleChange repair = RuleChange.all(snapshots.stream()
                        .map(snapshot -> RuleChange.deferringFailure(() -> snapshot.repair(undo.scope())))
                        .toList());
                writes.set(!repair.isEmpty());
                return repair;
            });
        } finally {
            repairTime = writes.get() ? owner.clock().since(start) : repairTime;
        }
        restoredAt = owner.clock().now();
        failedMerges = 0;
        snapshots.forEach(snapshot -> StaleFlows.delete(snapshot.table(owner.settings())));
        if (before == null) {
            // The dead man's switch verifies nothing, and no agent may come that can read the journal.
            reorder(owner, snapshots);
        }
    }

    private static void reorder(KubeProxy owner, List<Snapshot> snapshots) {
        snapshots.forEach(snapshot -> owner.lock().apply(snapshot::reorder));
    }

    /** Empty if kube-proxy has restarted in another mode, in which the old rules would be leftovers. */
    private List<Snapshot> snapshots(KubeProxy owner) {
        if (owner.info().mode() != undo.mode() || owner.info().backend() != undo.backend()) {
            return List.of();
        }
        if (before != null && isOriginal(owner)) {
            return before.rules;
        }
        return new TreeMap<>(undo.dumps())
                .entrySet().stream()
                        .map(dump -> owner.dataplane(dump.getKey()).load(dump.getValue()))
                        .toList();
    }

    @Override
    public String verify(Consumer<String> progress) {
        // A sync that was forced must not come during the next run.
        var _ = fallback.exceptionally(_ -> null).join();
        KubeProxy owner = running();
        Set<IpFamily> families =
                undo.dumps().isEmpty() ? everyFamilyInUse(owner) : undo.dumps().keySet();
        FullSyncTrigger resync = new FullSyncTrigger(owner, cluster, families);
        RuleVerifier verifier = new RuleVerifier(owner, cluster);
        if (resync.canariesMissing()) {
            progress.accept("Waiting for the full sync with which kube-proxy answers its lost canaries.");
            resync.awaitCanaries();
            resynced = true;
        }
        if ((!resynced && mayBeStale(owner)) || !verifier.differences(families).isEmpty()) {
            progress.accept("Forcing a full sync, because Services may have changed during the fault.");
            resync.force();
            resynced = true;
            Set<Difference> differences = verifier.differences(families);
            if (!differences.isEmpty()) {
                throw new SystemException("the kernel still differs from the API after a full sync: "
                        + Difference.summarize(differences));
            }
        }
        reorder(owner, snapshots(owner));
        if (resynced) {
            resync.deleteStaleFlows();
        }
        awaitQuiet(owner);
        return "The kernel's rules match the API" + (resynced ? ", after a full sync by kube-proxy." : ".")
                + verifier.unknownRules().describe();
    }

    private Set<IpFamily> everyFamilyInUse(KubeProxy owner) {
        Set<IpFamily> families = owner.stats().serving(cluster.services(List.of()));
        if (families.isEmpty()) {
            throw new SystemException("kube-proxy has yet to sync, so there are no rules to check");
        }
        return families;
    }

    /** kube-proxy does not replay a change that it consumed during the fault, and verification compares only routes. */
    private boolean mayBeStale(KubeProxy owner) {
        return before == null
                || repairedAutomatically
                || (repairTime != null && (!isOriginal(owner) || owner.stats().promptedSince(before.stats)));
    }

    /** A sync that this run left pending would heal the next run's fault. */
    private void awaitQuiet(KubeProxy owner) {
        if (!owner.catchUp()) {
            throw new SystemException("kube-proxy's syncs are failing: read its log");
        }
        boolean failed = before != null && isOriginal(owner) && owner.stats().failures() > before.stats.failures();
        if (failed && owner.usesCanaries()) {
            // The sync for a lost canary does not cancel the timer that retries a failed sync.
            owner.clock()
                    .sleep(owner.syncPeriod()
                            .orElse(Duration.ZERO)
                            .minus(owner.clock().since(restoredAt)));
        }
    }

    private boolean isOriginal(KubeProxy owner) {
        return before != null && before.proxy.process().equals(owner.process());
    }

    private KubeProxy running() {
        if (proxy == null || !proxy.process().alive()) {
            KubeProxy found = finder.find();
            close();
            proxy = found;
        }
        return proxy;
    }

    /** A dead kube-proxy's tools still work for as long as its file system is there. */
    private KubeProxy runningOrLast() {
        try {
            return running();
        } catch (Refusal none) {
            if (proxy == null) {
                throw none;
            }
            return proxy;
        }
    }

    @Override
    public void close() {
        if (proxy != null && !isOriginal(proxy)) {
            proxy.close();
        }
    }
}
