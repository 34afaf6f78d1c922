package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Comparators;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.watch.drift.DriftPlanner.Phase;
import dev.flushpoint.agent.watch.repair.RepairRequests;
import dev.flushpoint.agent.watch.repair.RepairResult;
import dev.flushpoint.agent.watch.repair.Repairer;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.RepairAnswer;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Difference;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Compares the node's rules with the API for as long as the agent runs: it reads, calls {@link DriftPlanner}, and
 * applies.
 */
public final class DriftMonitor {
    private static final Logger LOG = Logger.getLogger(DriftMonitor.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** Longer than an API watch takes to reconnect after its routine timeout. */
    private static final Duration RECONNECT_TIME = Duration.ofSeconds(3);

    private final MonitorLoop loop = new MonitorLoop("drift", this::step, this::failed);
    private final AtomicReference<Need> signal = new AtomicReference<>(Need.ROUTINE);
    private final Parts parts;
    private final Consumer<State> publish;
    private final MonotonicClock clock;
    private final ProxyTracker tracker;
    private final RuleWriteLog writes;
    private final CacheConfirmer confirmer;
    private final Repairer repairer;
    private final RepairRequests requests;
    private final IncidentTracker incidents;

    private @Nullable RuleChecker checker;
    private Phase phase = Phase.Starting;
    private String failure = "";
    private Findings findings = Findings.NONE;
    private CheckPace pace;
    private long followingAt;
    private volatile long apiVersion;
    private volatile Set<String> servicesHit = Set.of();
    private volatile @Nullable Instant checkedAt;

    /**
     * @param questions runs the requests to the API server
     * @param probesFail whether the latest round of probes from a pod had a failure
     */
    public record Parts(
            ProxyFinder finder,
            ServiceCache api,
            ClusterApi cluster,
            RepairCoordinator coordinator,
            IncidentFiles files,
            Executor questions,
            BooleanSupplier probesFail,
            MeterRegistry metrics,
            MonotonicClock clock) {}

    /** What drift detection reports in the NodeDataplane. */
    public record State(
            @Nullable ProxyInfo proxy,
            List<ConditionUpdate> conditions,
            List<Incident> incidents,
            @Nullable RepairAnswer repair) {}

    public DriftMonitor(Parts parts, DataplaneStatus earlier, Consumer<State> publish) {
        this.parts = parts;
        this.publish = publish;
        clock = parts.clock;
        followingAt = clock.now();
        pace = CheckPace.start(followingAt);
        tracker = new ProxyTracker(parts.finder, clock);
        confirmer = new CacheConfirmer(parts.api, parts.questions, loop::wake);
        repairer =
                new Repairer(parts.coordinator, parts.api, parts.cluster, parts.metrics, () -> signal(Need.NOW), clock);
        writes = new RuleWriteLog(this::written, () -> parts.api.version() != apiVersion, clock);
        requests = new RepairRequests(earlier.repair());
        incidents = new IncidentTracker(earlier.incidents(), tracker, writes, repairer, parts);
        Gauge.builder("flushpoint.drift.services", () -> servicesHit.size()).register(parts.metrics);
    }

    public void start() {
        writes.start();
        loops().forEach(MonitorLoop::start);
    }

    /** Its own loop, and the repair's. */
    List<MonitorLoop> loops() {
        return Stream.concat(Stream.of(loop), repairer.loops().stream()).toList();
    }

    public RuleWriteLog writes() {
        return writes;
    }

    /** Whether the open incident affects a Service. */
    public boolean hits(String service) {
        return servicesHit.contains(service) || incidents.awaitsTheCni();
    }

    /** When the rules were last compared with the API. */
    public Optional<Instant> checkedAt() {
        return Optional.ofNullable(checkedAt);
    }

    /** @param request a new value of the repair annotation, or null if that has been removed */
    public void requestRepair(@Nullable String request) {
        requests.set(request, Instant.now());
        signal(request == null ? Need.ROUTINE : Need.NOW);
    }

    private void written(Need need) {
        repairer.rulesChanged();
        // While an incident is open, any write may have ended it.
        signal(servicesHit.isEmpty() ? need : need.or(Need.ALARM));
    }

    private void signal(Need need) {
        signal.accumulateAndGet(need, Need::or);
        loop.wake();
    }

    private Duration step() {
        RuleChecker current = followProxy();
        SyncStats stats = current == null ? null : tracker.lastStats().orElse(null);
        followingAt = parts.api.following() ? clock.now() : followingAt;
        Duration wait = current == null || stats == null || (phase != Phase.Checked && !ready(stats))
                ? TICK
                : advance(current, stats);
        publish();
        return wait;
    }

    /** The signal stays as it was, so the next try is as urgent. */
    private void failed(RuntimeException cause) {
        phase = Phase.Unreadable;
        failure = ": " + cause.getMessage();
        publish();
    }

    private @Nullable RuleChecker followProxy() {
        KubeProxy proxy = tracker.current().orElse(null);
        boolean same = Objects.equals(proxy, checker == null ? null : checker.proxy);
        incidents.attributeEnd(proxy != null && same);
        if (!same) {
            repairer.follow(null, null);
            Optional.ofNullable(checker).ifPresent(RuleChecker::close);
            checker = null;
            phase = Phase.Starting;
            found(Findings.NONE);
            checker = proxy == null ? null : new RuleChecker(proxy, parts.api, writes, clock);
            repairer.follow(proxy, checker == null ? null : checker.copy);
            signal(Need.NOW);
        }
        return checker;
    }

    /** Whether every IP family in use has had its first sync. The two can be a minute apart. */
    private boolean ready(SyncStats stats) {
        List<IpFamily> used = parts.api.table().stream()
                .flatMap(table -> Stream.of(IpFamily.values()).filter(table::uses))
                .toList();
        boolean ready = used.stream().anyMatch(stats::covers) && used.stream().noneMatch(stats::awaits);
        if (!ready) {
            tracker.scrape();
        }
        return ready;
    }

    private Duration advance(RuleChecker current, SyncStats stats) {
        Set<Difference> confirmed = confirmer.take();
        if (!confirmed.isEmpty()) {
            current.confirm(confirmed);
            apply(current, stats, requests.pending());
        }
        incidents.awaitOtherOwners(current.proxy);
        if (current.changedSilently()) {
            signal(Need.ALARM);
        }
        Need need = DriftPlanner.need(facts(false));
        Duration wait = pace.delay(need, clock.now());
        if (wait.isPositive()) {
            return Comparators.min(wait, TICK);
        }
        Optional<String> request = requests.pending();
        Need taken = signal.getAndSet(Need.ROUTINE);
        try {
            current.refresh();
            if (repairer.restoring()) {
                signal.accumulateAndGet(taken, Need::or);
                return TICK;
            }
            check(current, stats, need);
        } catch (RuntimeException e) {
            signal.accumulateAndGet(need.or(taken), Need::or);
            throw e;
        }
        apply(current, stats, request);
        if (current.lookForLeftovers(need == Need.ROUTINE || (need.urgent() && findings.drift() == null))) {
            signal(Need.UNSETTLED);
        }
        return Duration.ZERO;
    }

    private void check(RuleChecker current, SyncStats stats, Need need) {
        long start = clock.now();
        apiVersion = parts.api.version();
        current.check(stats);
        long end = clock.now();
        LOG.debugf(
                "A check for the reason %s took %d ms", need, clock.since(start).toMillis());
        parts.metrics.timer("flushpoint.drift.check").record(end - start, TimeUnit.NANOSECONDS);
        if (!current.likely().isEmpty()) {
            // The metrics from before the check can be half a minute old.
            Optional<SyncStats> fresh = tracker.scrape();
            fresh.ifPresent(current::confirmIfProxyWasIdle);
            current.confirmStalls(fresh.orElse(stats));
            confirmer.ask(current.likely());
        }
        pace = pace.after(need, start, end, size(current.findings()) != size(findings));
        checkedAt = Instant.now();
    }

    private static int size(Findings found) {
        return found.drift() == null ? 0 : found.drift().differences().size();
    }

    private DriftPlanner.Facts facts(boolean requested) {
        boolean changed = parts.api.version() != apiVersion || !writes.listening();
        return new DriftPlanner.Facts(
                phase,
                findings,
                signal.get().or(changed ? Need.UNSETTLED : Need.ROUTINE),
                parts.coordinator.experiment(),
                requested,
                findings.loss()
                        .filter(loss -> repairer.due(loss.first().seenAt()))
                        .isPresent(),
                parts.coordinator.repairedSince(findings.seenAt()));
    }

    private void apply(RuleChecker current, SyncStats before, Optional<String> request) {
        found(current.findings());
        DriftPlanner.Facts facts = facts(request.isPresent());
        DriftPlanner.Plan plan = DriftPlanner.plan(facts);
        phase = plan.phase();
        facts.realLoss()
                .ifPresent(loss -> facts.experiment()
                        .ifPresent(running -> running.onRealLoss().accept(loss.summary())));
        // Recording asks kube-proxy for its metrics, so a repair comes first. But a few Services' rules mostly wait for
        // kube-proxy's full sync anyway, and the repair's reading would only delay their incident.
        boolean recordFirst = phase == Phase.Checked
                && request.isEmpty()
                && plan.repair() != null
                && plan.repair().differences().stream()
                        .noneMatch(pending -> pending.difference().cutsEveryService());
        if (recordFirst) {
            incidents.record(plan.incident(), plan.explainedBy(), current.proxy, before);
            publish();
        }

        Optional<RepairResult> repair = Optional.ofNullable(plan.repair())
                .flatMap(loss -> repairer.repair(
                        current.proxy,
                        new Repairer.Loss(
                                current.good(),
                                loss.families(),
                                loss.anyService(),
                                loss.first().seenAt(),
                                facts.realLoss().isPresent())));
        if (plan.answers()) {
            requests.answer(
                    request.orElseThrow(),
                    repair,
                    findings.drift() == null ? null : findings.drift().cause());
        }
        if (phase == Phase.Checked && !recordFirst) {
            incidents.record(plan.incident(), plan.explainedBy(), current.proxy, before);
        }
    }

    private void found(Findings now) {
        findings = now;
        servicesHit = now.drift() == null ? Set.of() : now.drift().services();
    }

    private void publish() {
        String unknown = phase == Phase.Checked ? null : phase.message + (phase == Phase.Unreadable ? failure : "");
        if (unknown != null && findings.undecided().isEmpty()) {
            requests.refuse(checker == null ? tracker.health().message() : unknown);
        }
        boolean watchesDown =
                clock.elapsed(RECONNECT_TIME, followingAt) && phase == Phase.Checked && !parts.api.following();
        DataplaneConditions conditions = new DataplaneConditions(
                checker != null, tracker.health(), incidents.history(), unknown, watchesDown, findings.unknownRules());
        publish.accept(new State(
                checker == null ? null : checker.proxy.info(),
                conditions.all(),
                incidents.history().all(),
                requests.latest()));
    }
}
