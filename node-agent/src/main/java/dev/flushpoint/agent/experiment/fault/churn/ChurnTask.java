package dev.flushpoint.agent.experiment.fault.churn;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.Trial;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.ChurnSettings;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Observes a churn from this node. The operator makes the scratch Services once every node has passed its preflight,
 * and begins the changes once every node has them in its kernel and has a baseline.
 */
final class ChurnTask implements Task, Trial {
    private static final Duration SET_UP = Duration.ofMinutes(3);
    private static final Duration POLL = Duration.ofMillis(10);

    /** After this long without a change, the operator has stopped making them. */
    private static final Duration QUIET = Duration.ofSeconds(5);

    private final ChurnSettings spec;
    private final FaultContext context;
    private final MonotonicClock clock;
    private final ScratchRules rules = new ScratchRules();
    private final ChurnServices names;
    private final Map<String, InetAddress> clusterIps = new HashMap<>();
    private final PropagationTimer timer;
    private @Nullable SyncStats before;
    private long polledAt;
    private @Nullable ChurnReport measured;

    ChurnTask(ChurnSettings spec, FaultContext context) {
        this.spec = spec;
        this.context = context;
        clock = context.clock();
        polledAt = clock.now();
        context.cleanups().push(rules::close);
        timer = new PropagationTimer(service -> rules.endpointPort(requireNonNull(clusterIps.get(service))), clock);
        names = ChurnServices.of(context.run())
                .orElseThrow(() -> new Refusal(
                        Reason.ServiceNotFound,
                        "Only a ServiceChurnExperiment gets scratch Services. Create one instead of a NodeRun."));
        String namespace = context.config().namespace() + "/";
        String prefix = namespace + names.prefix();
        context.services().onSliceChange(slice -> {
            if (slice.service().startsWith(prefix)) {
                slice.ports().forEach(port -> timer.seen(slice.service().substring(namespace.length()), port.number()));
            }
        });
    }

    /** How long a change may wait before the observation ends. It leaves room to measure a missed objective. */
    private Duration patience() {
        return spec.objective().multipliedBy(2).plusSeconds(30);
    }

    @Override
    public Duration maxDuration() {
        return SET_UP.plus(spec.length()).plus(patience());
    }

    /** The baseline begins once the kernel has every scratch Service, so that their creation is not timed as churn. */
    @Override
    public OptionalLong baselineEnd(int trial, long plannedEnd) {
        long start = clock.now();
        Deque<InetAddress> missing = new ArrayDeque<>();
        boolean ready = clock.until(SET_UP, () -> {
            context.abort().check();
            if (clusterIps.size() < spec.servicesOrDefault()) {
                readClusterIps();
                missing.clear();
                missing.addAll(clusterIps.values());
                return false;
            }
            while (!missing.isEmpty() && rules.endpointPort(missing.element()) != 0) {
                missing.remove();
            }
            return missing.isEmpty();
        });
        if (!ready) {
            throw new Refusal(
                    Reason.ServiceNotProbeable,
                    "After %s, %d of %d scratch Services existed, and %d of those had no working rules on %s. Read the operator's and kube-proxy's logs, or lower spec.services."
                            .formatted(
                                    Durations.format(SET_UP),
                                    clusterIps.size(),
                                    spec.servicesOrDefault(),
                                    missing.size(),
                                    context.spec().node()));
        }
        return OptionalLong.of(plannedEnd + clock.since(start).toNanos());
    }

    private void readClusterIps() {
        clock.sleep(Duration.ofMillis(500));
        context.client()
                .services()
                .inNamespace(context.config().namespace())
                .withLabel(ChurnServices.LABEL, names.experimentUid())
                .list()
                .getItems()
                .forEach(service -> clusterIps.put(
                        service.getMetadata().getName(),
                        InetAddress.ofLiteral(service.getSpec().getClusterIP())));
    }

    @Override
    public Trial prepare(Prober probes) {
        before = context.proxy().stats();
        return this;
    }

    @Override
    public boolean over(boolean probeFailed) {
        if (clock.elapsed(POLL, polledAt)) {
            polledAt = clock.now();
            timer.poll();
        }
        boolean changesEnded = timer.changes() >= spec.plannedChanges()
                || timer.quietFor().filter(quiet -> quiet.compareTo(QUIET) > 0).isPresent();
        return timer.oldestWaiting().map(age -> age.compareTo(patience()) > 0).orElse(changesEnded);
    }

    @Override
    public void measured(ProbeSummary probes) {
        long others = context.api().routes().values().stream()
                .map(Route::service)
                .filter(service -> !clusterIps.containsKey(service.substring(service.indexOf('/') + 1)))
                .distinct()
                .count();
        boolean restarted = !context.proxy().process().alive();
        measured = new ChurnReport(
                (int) others + clusterIps.size(),
                timer.changes(),
                timer.propagation().orElse(null),
                timer.oldestWaiting().map(Duration::toMillis).orElse(null),
                restarted ? null : syncs(requireNonNull(before)),
                restarted,
                probes);
    }

    private @Nullable ProxySyncs syncs(SyncStats start) {
        KubeProxy proxy = context.proxy();
        SyncStats end = proxy.stats();
        long count = end.attempts() - start.attempts();
        return count == 0
                ? null
                : new ProxySyncs(
                        count,
                        end.syncTime().minus(start.syncTime()).toMillis() / count,
                        proxy.minSyncPeriod().map(Duration::toMillis).orElse(null));
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return measured == null ? status : status.with(measured);
    }
}
