package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.FlushScope;
import dev.flushpoint.agent.dataplane.RuleChange;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.repair.FullSyncTrigger;
import dev.flushpoint.agent.repair.RuleVerifier;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** One trial of a flush. */
final class FlushInjection implements Injection {
    private static final int CHANGES_KEPT = 5;
    private static final int ATTEMPTS = 3;

    private final FaultContext setting;
    private final FlushScope scope;
    private final RecoveryObjective objective;
    private final Consumer<FlushTrial> report;
    private final long preparedAt = System.nanoTime();
    private final SyncStats before;
    private final boolean syncsRegularly;
    private final RuleChange flush;
    private final FlushUndo undo;
    private final FlushRestorer restorer;
    private final RuleReturnMonitor watch;

    private long injectedAt;
    private long rulesBackAt;
    private RecoveredBy recoveredBy = RecoveredBy.Unknown;
    private RecoveryTrigger trigger = RecoveryTrigger.Unknown;
    private List<String> changes = List.of();

    FlushInjection(FaultContext setting, FlushScope scope, RecoveryObjective objective, Consumer<FlushTrial> report) {
        KubeProxy proxy = setting.proxy();
        this.setting = setting;
        this.scope = scope;
        this.objective = objective;
        this.report = report;
        before = proxy.stats();
        // iptables mode has no periodic sync. An unprompted one there follows a canary that somebody else removed.
        syncsRegularly = proxy.info().mode() != ProxyInfo.Mode.iptables
                && before.idleFor(Instant.now()).compareTo(proxy.timerTime()) <= 0;
        Map<Family, Snapshot> snapshots = RuleVerifier.snapshots(proxy, setting.families());
        Map<Family, String> dumps = new EnumMap<>(Family.class);
        snapshots.forEach((family, snapshot) -> dumps.put(family, snapshot.text()));
        flush = RuleChange.all(snapshots.values().stream()
                .map(snapshot -> snapshot.flush(scope))
                .toList());
        undo = new FlushUndo(proxy.info().mode(), proxy.info().backend(), scope.kind(), scope.frontends(), dumps);
        watch = new RuleReturnMonitor(snapshots.values(), scope);
        restorer = new FlushRestorer(
                undo,
                setting.finder(),
                setting.cluster(),
                new FlushRestorer.Before(proxy, before, List.copyOf(snapshots.values()), watch));
    }

    @Override
    public UndoRecord undo() {
        return undo;
    }

    @Override
    public String inject() {
        if (flush.isEmpty()) {
            throw new IllegalStateException("the rules to flush were gone before the injection");
        }
        injectedAt = System.nanoTime();
        apply(flush, ATTEMPTS);
        watch.start(objective.maxOutage());
        return "Removed " + String.join(", ", flush.summaries()) + ".";
    }

    /** A chain that kube-proxy has added since the snapshot can hold on to one that Everything deletes. */
    private void apply(RuleChange edit, int attemptsLeft) {
        try {
            setting.proxy().lock().apply(() -> edit);
        } catch (SystemException e) {
            if (scope.kind() != FlushKind.Everything || attemptsLeft == 1) {
                throw e;
            }
            apply(
                    RuleChange.all(RuleVerifier.snapshots(setting.proxy(), setting.families()).values().stream()
                            .map(now -> now.flush(scope))
                            .toList()),
                    attemptsLeft - 1);
        }
    }

    /** A flush that no probe has noticed by the objective has shown all that it can. */
    @Override
    public boolean over(boolean noticed) {
        return watch.backAt().isPresent()
                || (!noticed
                        && Poll.since(injectedAt)
                                        .compareTo(objective.recoverWithin().plusSeconds(1))
                                > 0);
    }

    @Override
    public Restorer restorer() {
        return restorer;
    }

    @Override
    public String recovered(End end) {
        boolean automatic = setting.interlock().repairedSince(injectedAt);
        if (automatic) {
            restorer.followAutomaticRepair();
        }
        Optional<Duration> repair = restorer.repairTime();
        rulesBackAt =
                repair.isPresent() ? restorer.restoredAt() : watch.backAt().orElse(restorer.restoredAt());
        if (repair.isPresent()) {
            recoveredBy = RecoveredBy.Agent;
            trigger = end == End.ABORT ? RecoveryTrigger.Abort : RecoveryTrigger.Deadline;
            changes = changesSincePrepared();
            return "The agent put the rules back in %s."
                    .formatted(Durations.about(repair.get().toMillis()));
        }
        if (automatic) {
            recoveredBy = RecoveredBy.Agent;
            trigger = RecoveryTrigger.AutoRepair;
            return "The automatic repair had the rules back after %s.".formatted(Durations.about(rulesBackMillis()));
        }
        RecoveryEvidence evidence = gather();
        recoveredBy = evidence.by();
        trigger = evidence.trigger();
        return "The rules were back after %s (by: %s, trigger: %s)."
                .formatted(Durations.about(rulesBackMillis()), recoveredBy, trigger);
    }

    private RecoveryEvidence gather() {
        KubeProxy proxy = setting.proxy();
        Set<Family> families = undo.dumps().keySet();
        FullSyncTrigger canaries = new FullSyncTrigger(proxy, setting.cluster(), families);
        boolean tookCanaries =
                scope.kind() == FlushKind.Everything && proxy.info().mode() == ProxyInfo.Mode.iptables;
        try {
            // kube-proxy counts a sync, and makes its canaries, only some time after the rules are in the kernel.
            Poll.until(
                    proxy.reactionTime(),
                    () -> proxy.stats().successesSince(before) > 0 && !canaries.canariesMissing());
            boolean canariesReturned = tookCanaries && !canaries.canariesMissing();
            SyncStats now = proxy.stats();
            changes = changesSincePrepared();
            return new RecoveryEvidence(
                    false,
                    now.successesSince(before),
                    families.size(),
                    canariesReturned,
                    now.promptedSince(before),
                    !changes.isEmpty(),
                    syncsRegularly);
        } catch (SystemException e) {
            return proxy.process().alive() ? RecoveryEvidence.NONE : RecoveryEvidence.RESTART;
        }
    }

    /** A change that kube-proxy had queued before the injection counts too. */
    private List<String> changesSincePrepared() {
        long since = preparedAt
                - (before.caughtUpWith(before)
                        ? 0
                        : setting.proxy().reactionTime().toNanos());
        return setting.changesSince().apply(since).stream().limit(CHANGES_KEPT).toList();
    }

    long rulesBackAt() {
        return rulesBackAt;
    }

    private long rulesBackMillis() {
        return Duration.ofNanos(rulesBackAt - injectedAt).toMillis();
    }

    @Override
    public void measured(ProbeSummary seen) {
        report.accept(new FlushTrial(
                seen.outageMillis(),
                seen.uncertainMillis(),
                seen.controlDownMillis(),
                seen.trafficReturned(),
                rulesBackMillis(),
                restorer.repairTime().map(Duration::toMillis).orElse(null),
                recoveredBy,
                trigger,
                changes,
                seen.probes()));
    }
}
