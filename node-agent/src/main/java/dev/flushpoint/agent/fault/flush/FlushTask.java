package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.dataplane.Difference;
import dev.flushpoint.agent.dataplane.FlushScope;
import dev.flushpoint.agent.dataplane.Route;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.HealingModel;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.repair.RuleVerifier;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushSettings;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.Prediction;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.run.NodeRunStatus;
import io.fabric8.kubernetes.api.model.Service;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Removes kube-proxy's rules, and waits for someone to put them back. */
public final class FlushTask implements Task {
    /** A repair reads what is left and writes it all. docs/benchmarks.md has both times. */
    private static final int READINGS_A_REPAIR = 4;

    private final FaultContext setting;
    private final int trials;
    private final RecoveryObjective objective;
    private final FlushScope scope;
    private final Prediction prediction;
    private final FlushPlan plan;
    private final List<FlushTrial> finished = new ArrayList<>();
    private @Nullable FlushInjection latest;

    public FlushTask(FlushSettings order, FaultContext setting) {
        KubeProxy proxy = setting.proxy();
        this.setting = setting;
        if (order.leavesRepairOn() && !setting.interlock().repairIsOn()) {
            throw new Refusal(
                    Reason.RepairIsOff,
                    "There is no automatic repair to test. Set the chart's watch.repair, or leave spec.testRepair out.");
        }
        trials = order.trialsOrDefault();
        RecoveryObjective asked =
                RecoveryObjective.of(order, proxy.syncPeriod(), proxy.fullSyncTime(), setting.longestFault());
        long start = System.nanoTime();
        Map<Family, Snapshot> snapshots = RuleVerifier.snapshots(proxy, setting.families());
        Duration repair = Poll.since(start).multipliedBy(READINGS_A_REPAIR);
        new FlushPreflight(setting, order.flush()).check();
        objective = asked.allowingFor(repair, setting.longestFault().dividedBy(trials));
        scope = new FlushScope(
                order.flush(),
                order.flush() == FlushKind.Service ? setting.api().frontendsOf(setting.service()) : Set.of());
        prediction = HealingModel.predict(proxy.info(), setting.api().endpoints(), order.flush());
        plan = plan(snapshots.values(), repair);
    }

    /** Whether this flush, aimed at this Service, explains a difference between the kernel and the API. */
    public static boolean causes(FlushKind flush, String service, Difference difference) {
        return switch (flush) {
            case Service -> service.equals(difference.service());
            case Hooks -> difference.kind() == Difference.Kind.HOOK;
            case Filter -> difference.kind() == Difference.Kind.HOOK && !difference.cutsEveryService();
            case Rules, Everything -> true;
        };
    }

    private FlushPlan plan(Collection<Snapshot> snapshots, Duration repair) {
        int services = (int) setting.api().routes().entrySet().stream()
                .filter(entry -> setting.families().contains(entry.getKey().family()))
                .map(Map.Entry::getValue)
                .filter(route -> !route.allowed().isEmpty())
                .map(Route::service)
                .distinct()
                .count();
        int hit = switch (scope.kind()) {
            case Service -> 1;
            case Filter -> 0;
            case Rules, Everything, Hooks -> services;
        };
        return new FlushPlan(
                snapshots.stream()
                        .flatMap(snapshot -> snapshot.flush(scope).summaries().stream())
                        .toList(),
                hit,
                services,
                repair.toMillis());
    }

    @Override
    public int trials() {
        return trials;
    }

    @Override
    public boolean covers(String service) {
        return scope.kind() == FlushKind.Service ? service.equals(setting.service()) : scope.kind() != FlushKind.Filter;
    }

    @Override
    public Duration repairTime() {
        return Duration.ofMillis(plan.repairMillis());
    }

    @Override
    public Duration hold() {
        return objective.maxOutage();
    }

    /** kube-proxy's timer starts anew when it heals, so evenly spaced waits from then spread the trials over its period. */
    @Override
    public Duration stagger(long baselineEndNanos) {
        Optional<Duration> period = setting.proxy().syncPeriod();
        if (latest == null || period.isEmpty() || finished.getLast().recoveredBy() != RecoveredBy.KubeProxy) {
            return Duration.ZERO;
        }
        long offset = period.get().toNanos() * (2L * finished.size() - 1) / (2L * (trials - 1));
        return Duration.ofNanos(Math.floorMod(
                latest.rulesBackAt() + offset - baselineEndNanos, period.get().toNanos()));
    }

    @Override
    public Injection prepare(Prober probes) {
        if (!setting.proxy().process().alive()) {
            throw new Refusal(
                    Reason.ProxyUnhealthy,
                    "kube-proxy has restarted since the preflight. Find out why, then run the experiment again.");
        }
        latest = new FlushInjection(setting, scope, objective, finished::add);
        return latest;
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return status.with(new FlushReport(
                prediction,
                plan,
                objective.recoverWithin().toMillis(),
                objective.maxOutage().toMillis(),
                List.copyOf(finished)));
    }
}
