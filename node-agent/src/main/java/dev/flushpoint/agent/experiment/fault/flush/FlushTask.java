package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.flush.EndpointChurn;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushSettings;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.run.Exposure.Blocks;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.ProxyMode;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.Snapshot;
import dev.flushpoint.results.healing.HealingModel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Removes kube-proxy's rules, and measures how long they take to return. */
final class FlushTask implements Task {
    /** A restore takes about as long as this many reads of the rules. docs/benchmarks.md has both times. */
    private static final int READS_PER_RESTORE = 4;

    private final FaultContext context;
    private final int trials;
    private final RecoveryObjective objective;
    private final FlushScope scope;
    private final Prediction prediction;
    private final FlushPlan plan;
    private final boolean deletesProxyTables;
    private final List<FlushTrial> finished = new ArrayList<>();
    private @Nullable FlushInjection latest;

    FlushTask(FlushSettings spec, FaultContext context) {
        KubeProxy proxy = context.proxy();
        this.context = context;
        if (spec.leavesRepairOn() && !context.coordinator().repairIsOn()) {
            throw new Refusal(
                    Reason.RepairIsOff,
                    "There is no automatic repair to test. Set the chart's watch.repair, or leave spec.testRepair out.");
        }
        trials = spec.trialsOrDefault();
        RecoveryObjective asked =
                RecoveryObjective.of(spec, proxy.syncPeriod(), proxy.fullSyncTime(), context.longestFault());
        long start = context.clock().now();
        List<Snapshot> snapshots = context.families().stream()
                .sorted()
                .map(family -> proxy.dataplane(family).readWithTools())
                .toList();
        Duration repair = context.clock().since(start).multipliedBy(READS_PER_RESTORE);
        FlushScope.Kind kind = FlushScope.Kind.valueOf(spec.flush().name());
        checkNode(proxy, context.cluster(), context.api(), context.families(), kind);
        objective = asked.allowingFor(repair, context.longestFault().dividedBy(trials));
        scope = new FlushScope(
                kind, kind == FlushScope.Kind.Service ? context.api().frontendsOf(context.service()) : Set.of());
        prediction = HealingModel.predict(proxy.info(), context.api().endpoints(), spec.flush());
        plan = plan(snapshots, repair);
        // Only the probed Service's families are flushed, and kube-proxy keeps a table for the other even without
        // Services.
        deletesProxyTables = proxy.mode().deletesOwnTable(kind)
                && Stream.of(IpFamily.values())
                        .filter(family -> !context.families().contains(family))
                        .allMatch(family -> proxy.dataplane(family).dump().isEmpty());
    }

    /** Refuses a node on which a flush would be unsafe, or its result meaningless. */
    static void checkNode(
            KubeProxy proxy, ClusterApi cluster, DesiredRoutes api, Set<IpFamily> families, FlushScope.Kind flush) {
        ProxyMode mode = proxy.mode();
        if (proxy.info().backend() != null
                && !proxy.modes().otherBackends(mode, families).isEmpty()) {
            throw new Refusal(
                    Reason.UnsupportedDataPlane,
                    "Both iptables backends, nft and legacy, hold Service rules, so a flush of one would be hidden by the other. kube-proxy uses %s: remove the other's KUBE-SERVICES chain."
                            .formatted(proxy.info().backend()));
        }
        new RuleVerifier(proxy, cluster).requireInSync(families);
        String resyncService = cluster.resyncService();
        if (!proxy.usesCanaries() && api.frontendsOf(resyncService).isEmpty()) {
            throw new Refusal(
                    Reason.ServiceNotFound,
                    "The Service %s is missing, and without it the agent could not make kube-proxy resync after the fault. Install the chart again."
                            .formatted(resyncService));
        }
        if (!proxy.usesCanaries() && !families.stream().allMatch(cluster::hasResyncSlice)) {
            throw new Refusal(
                    Reason.ServiceNotFound,
                    "An EndpointSlice of %s is missing, and without it the agent could not make kube-proxy resync after the fault. Install the chart again. Argo CD leaves EndpointSlices out by default: see docs/install.md."
                            .formatted(resyncService));
        }
        if (mode.exposesSourceRanges(flush) && !api.firewalled().isEmpty()) {
            String exposed = Text.some(api.firewalled());
            throw new Refusal(
                    Reason.WouldExposeService,
                    "In %s mode this flush would stop enforcing loadBalancerSourceRanges while traffic still flows, and so open %s to everyone. Choose another flush."
                            .formatted(proxy.info().mode(), exposed));
        }
    }

    private FlushPlan plan(List<Snapshot> snapshots, Duration repair) {
        int services = (int) context.api().routes().entrySet().stream()
                .filter(entry -> context.families().contains(entry.getKey().family()))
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
        List<String> summaries = snapshots.stream()
                .flatMap(snapshot -> snapshot.flush(scope).summaries().stream())
                .toList();
        EndpointChurn churn = context.spec().onlyPlans() ? ChurnMeter.measure(context) : null;
        return new FlushPlan(summaries, hit, services, repair.toMillis(), churn);
    }

    @Override
    public int trials() {
        return trials;
    }

    @Override
    public boolean covers(String service) {
        return scope.kind() == FlushScope.Kind.Service
                ? service.equals(context.service())
                : scope.kind() != FlushScope.Kind.Filter;
    }

    @Override
    public Impact impact() {
        boolean echo = context.service().equals(context.config().namespace() + "/" + Names.ECHO_SERVICE);
        return new Impact(
                blocks(scope.kind(), echo),
                objective.maxOutage(),
                Duration.ofSeconds(1),
                objective::shortenTo,
                null,
                deletesProxyTables);
    }

    /** Nothing shows which applications use a Service, so only Flushpoint's own is known to be used by none. */
    static Blocks blocks(FlushScope.Kind flush, boolean ofEchoService) {
        return switch (flush) {
            case Service -> ofEchoService ? Blocks.Nothing : Blocks.Services;
            case Rules, Everything, Hooks -> Blocks.Services;
            // Addresses are still translated, and kubelet's probes pass none of these rules.
            case Filter -> Blocks.Nothing;
        };
    }

    @Override
    public Duration repairTime() {
        return Duration.ofMillis(plan.repairMillis());
    }

    @Override
    public Duration maxDuration() {
        return objective.maxOutage();
    }

    /** Spreads the trials evenly over the sync period, from the last recovery, which reset kube-proxy's timer. */
    @Override
    public OptionalLong baselineEnd(int trial, long plannedEnd) {
        Optional<Duration> period = context.proxy().syncPeriod();
        if (latest == null || period.isEmpty() || finished.getLast().recoveredBy() != RecoveredBy.KubeProxy) {
            return OptionalLong.of(plannedEnd);
        }
        long periodNanos = period.get().toNanos();
        long offset = periodNanos * (2L * finished.size() - 1) / (2L * (trials - 1));
        return OptionalLong.of(plannedEnd + Math.floorMod(latest.rulesBackAt() + offset - plannedEnd, periodNanos));
    }

    @Override
    public Injection prepare(Prober probes) {
        if (!context.proxy().process().alive()) {
            throw new Refusal(
                    Reason.ProxyUnhealthy,
                    "kube-proxy has restarted since the preflight. Find out why, then run the experiment again.");
        }
        latest = new FlushInjection(context, scope, objective, finished::add);
        return latest;
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        long recoverWithin = objective.recoverWithin().toMillis();
        long maxOutage = objective.maxOutage().toMillis();
        return status.with(new FlushReport(prediction, plan, recoverWithin, maxOutage, List.copyOf(finished)));
    }
}
