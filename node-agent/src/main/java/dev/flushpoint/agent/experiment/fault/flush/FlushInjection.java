package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.proxy.FullSyncTrigger;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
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

    private final FaultContext context;
    private final MonotonicClock clock;
    private final FlushScope scope;
    private final RecoveryObjective objective;
    private final Consumer<FlushTrial> report;
    private final long preparedAt;
    private final SyncStats before;
    private final boolean syncsRegularly;
    private final RuleChange flush;
    private final FlushUndo undo;
    private final FlushRestorer restorer;
    private final RuleReturnMonitor monitor;

    private long injectedAt;
    private long rulesBackAt;
    private RecoveredBy recoveredBy = RecoveredBy.Unknown;
    private RecoveryTrigger trigger = RecoveryTrigger.Unknown;
    private List<String> changes = List.of();

    FlushInjection(FaultContext context, FlushScope scope, RecoveryObjective objective, Consumer<FlushTrial> report) {
        KubeProxy proxy = context.proxy();
        this.context = context;
        clock = context.clock();
        this.scope = scope;
        this.objective = objective;
        this.report = report;
        preparedAt = clock.now();
        before = proxy.stats();
        // In a mode with no periodic sync, an unprompted sync follows a canary that somebody else removed.
        syncsRegularly = proxy.mode().syncsPeriodically()
                && before.idleFor(Instant.now()).compareTo(proxy.timerTime()) <= 0;
        Map<IpFamily, String> dumps = new EnumMap<>(IpFamily.class);
        context.families()
                .forEach(family -> dumps.put(family, proxy.dataplane(family).dump()));
        List<Snapshot> snapshots = dumps.entrySet().stream()
                .map(dump -> proxy.dataplane(dump.getKey()).load(dump.getValue()))
                .toList();
        flush = flushOf(snapshots);
        undo = new FlushUndo(proxy.info().mode(), proxy.info().backend(), scope.kind(), scope.frontends(), dumps);
        monitor = new RuleReturnMonitor(snapshots, scope, this::hooksIntact, clock);
        FlushRestorer.Before known = new FlushRestorer.Before(proxy, before, snapshots, monitor);
        restorer = new FlushRestorer(undo, context.finder(), context.cluster(), known);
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
        injectedAt = clock.now();
        apply(flush, ATTEMPTS);
        monitor.start(objective.maxOutage());
        return "Removed " + String.join(", ", flush.summaries()) + ".";
    }

    /** Retries a flush of Everything, since a chain added after the snapshot can refer to a chain being deleted. */
    private void apply(RuleChange edit, int attemptsLeft) {
        try {
            context.proxy().lock().apply(() -> edit);
        } catch (SystemException e) {
            if (scope.kind() != FlushScope.Kind.Everything || attemptsLeft == 1) {
                throw e;
            }
            List<Snapshot> now = context.families().stream()
                    .sorted()
                    .map(family -> context.proxy().dataplane(family).read())
                    .toList();
            apply(flushOf(now), attemptsLeft - 1);
        }
    }

    private RuleChange flushOf(List<Snapshot> snapshots) {
        return RuleChange.all(
                snapshots.stream().map(rules -> rules.flush(scope)).toList());
    }

    /** The trial is over when the rules are back, or when the objective has passed and no probe has failed. */
    @Override
    public boolean over(boolean probeFailed) {
        Duration patience = objective.recoverWithin().plusSeconds(1);
        return monitor.backAt().isPresent()
                || (!probeFailed && clock.since(injectedAt).compareTo(patience) > 0);
    }

    @Override
    public Restorer restorer() {
        return restorer;
    }

    @Override
    public String recovered(End end) {
        boolean automatic = context.coordinator().repairedSince(injectedAt);
        if (automatic) {
            restorer.followAutomaticRepair();
        }
        Optional<Duration> repair = restorer.repairTime();
        rulesBackAt =
                repair.isPresent() ? restorer.restoredAt() : monitor.backAt().orElse(restorer.restoredAt());
        boolean otherLoss = repair.isEmpty() && !automatic && monitor.backAt().isEmpty() && !hooksIntact();
        if (repair.isPresent() || otherLoss) {
            recoveredBy = RecoveredBy.Agent;
            trigger = end == End.ABORT ? RecoveryTrigger.Abort : RecoveryTrigger.Deadline;
            changes = changesSincePrepared();
        } else if (automatic) {
            recoveredBy = RecoveredBy.Agent;
            trigger = RecoveryTrigger.AutoRepair;
        } else {
            RecoveryEvidence evidence = gather();
            recoveredBy = evidence.by();
            trigger = evidence.trigger();
        }
        return otherLoss
                ? "Other rules are missing too, so the agent makes kube-proxy write them all."
                : "The rules are back.";
    }

    /** Only a flush of one Service can be masked by lost hooks. Any wider flush is restored together with the hooks. */
    private boolean hooksIntact() {
        return scope.kind() != FlushScope.Kind.Service
                || context.families().stream()
                        .allMatch(family -> context.proxy()
                                .routes(family, _ -> false)
                                .missingHooks()
                                .isEmpty());
    }

    private RecoveryEvidence gather() {
        KubeProxy proxy = context.proxy();
        Set<IpFamily> families = undo.dumps().keySet();
        FullSyncTrigger canaries = new FullSyncTrigger(proxy, context.cluster(), families);
        boolean tookCanaries = scope.kind() == FlushScope.Kind.Everything && proxy.usesCanaries();
        try {
            // kube-proxy counts a sync, and makes its canaries, only some time after the rules are in the kernel.
            clock.until(
                    proxy.reactionTime(),
                    () -> proxy.stats().successesSince(before) > 0 && !canaries.canariesMissing());
            boolean canariesReturned = tookCanaries && !canaries.canariesMissing();
            SyncStats now = proxy.stats();
            changes = changesSincePrepared();
            long syncs = now.successesSince(before);
            boolean prompted = now.promptedSince(before);
            return new RecoveryEvidence(
                    false, syncs, families.size(), canariesReturned, prompted, !changes.isEmpty(), syncsRegularly);
        } catch (SystemException e) {
            return proxy.process().alive() ? RecoveryEvidence.NONE : RecoveryEvidence.RESTART;
        }
    }

    /** A change that kube-proxy had queued before the injection counts too. The cluster's own come first. */
    private List<String> changesSincePrepared() {
        Duration queued =
                before.caughtUpWith(before) ? Duration.ZERO : context.proxy().reactionTime();
        long since = preparedAt - queued.toNanos();
        return context.services().changesSince(since).stream()
                .sorted(Comparator.comparing(Names::changedByFlushpoint))
                .toList();
    }

    long rulesBackAt() {
        return rulesBackAt;
    }

    @Override
    public void measured(ProbeSummary summary) {
        report.accept(new FlushTrial(
                summary.outageMillis(),
                summary.uncertainMillis(),
                summary.controlDownMillis(),
                summary.trafficReturned(),
                Duration.ofNanos(rulesBackAt - injectedAt).toMillis(),
                restorer.repairTime().map(Duration::toMillis).orElse(null),
                recoveredBy,
                trigger,
                changes.stream().limit(CHANGES_KEPT).toList(),
                changes.size() > CHANGES_KEPT ? changes.size() - CHANGES_KEPT : null,
                summary.probes()));
    }
}
