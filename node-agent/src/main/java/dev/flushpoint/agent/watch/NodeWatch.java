package dev.flushpoint.agent.watch;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.agent.watch.conntrack.ConntrackMonitor;
import dev.flushpoint.agent.watch.drift.DriftMonitor;
import dev.flushpoint.agent.watch.drift.IncidentFiles;
import dev.flushpoint.agent.watch.reach.KubernetesReachabilityApi;
import dev.flushpoint.agent.watch.reach.ReachabilityApi;
import dev.flushpoint.agent.watch.reach.ReachabilityMonitor;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the node's monitors, each on its own thread, and gathers what they see. */
public final class NodeWatch implements ReachabilityMonitor.KnownFaults {
    private final Parts parts;
    private volatile @Nullable Long fullSyncMillis;
    private final Runnable onChange;
    private final DriftMonitor drift;
    private final ConntrackMonitor table;
    private final @Nullable ReachabilityMonitor probes;
    private final MonitorLoop probeLoop = new MonitorLoop("reachability", this::probe);
    private volatile DriftMonitor.@Nullable State rules;
    private volatile ConntrackMonitor.@Nullable State conntrack;
    private volatile ReachabilityMonitor.@Nullable State reachability;
    private volatile Map<String, String> annotations;

    /** The parts of the agent that the monitors use. */
    public record Parts(
            AgentConfig config,
            ProxyFinder finder,
            RepairCoordinator coordinator,
            KubernetesClusterApi cluster,

            MeterRegistry metrics,
            MonotonicClock clock) {}

    /**
     * @param earlier the NodeDataplane as an earlier agent left it. A repair that was asked of that agent is not made.
     */
    NodeWatch(Parts parts, NodeDataplane earlier, Runnable onChange) {
        this.onChange = onChange;
        this.parts = parts;
        fullSyncMillis = earlier.getStatus().fullSyncMillis();
        MonotonicClock clock = parts.clock;
        InformerServiceCache cache = parts.cluster.cache();
        Gauge.builder(
                        "flushpoint.services.without.endpoints",
                        () -> cache.withoutEndpoints(parts.cluster.resyncService()))
                .register(parts.metrics);
        annotations = earlier.getMetadata().getAnnotations();
        DataplaneStatus status = earlier.getStatus();
        drift = new DriftMonitor(
                new DriftMonitor.Parts(
                        parts.finder,
                        cache,
                        parts.cluster,
                        parts.coordinator,
                        new IncidentFiles(parts.config.stateDir()),
                        Thread::startVirtualThread,
                        this::probesFail,
                        parts.metrics,
                        parts.clock),
                status,
                this::onDriftState);
        ConntrackUse use = status.conntrack();
        table = new ConntrackMonitor(cache, parts.coordinator, parts.metrics, use, clock);
        ReachabilityApi api =
                new KubernetesReachabilityApi(parts.cluster.client(), parts.config, cache, parts.finder, clock);
        probes = parts.config.probe()
                ? new ReachabilityMonitor(parts.config.node(), api, this, status.incidents(), parts.metrics, clock)
                : null;
        reachability = probes == null ? null : probes.state();
    }

    void start() {
        drift.start();
        new MonitorLoop("sync-time", this::readSyncTime).start();
        new MonitorLoop("conntrack", this::sample, failure -> onConntrackState(ConntrackMonitor.unreadable(failure)))
                .start();
        if (probes != null) {
            probeLoop.start();
        }
    }

    /** Takes the requests in the NodeDataplane's annotations. */
    void onAnnotations(Map<String, String> now) {
        String repair = now.get(Names.REPAIR);
        if (!Objects.equals(repair, annotations.get(Names.REPAIR))) {
            drift.requestRepair(repair);
        }
        annotations = now;
    }

    private void onDriftState(DriftMonitor.State state) {
        if (!state.equals(rules)) {
            rules = state;
            onChange.run();
            probeLoop.wake();
        }
    }

    private Duration readSyncTime() {
        try (KubeProxy proxy = parts.finder.find()) {
            long millis = proxy.fullSyncTime().toMillis();
            Long shown = fullSyncMillis;
            if (shown == null || Math.abs(millis - shown) > Math.max(100, shown / 2)) {
                fullSyncMillis = millis;
                onChange.run();
            }
        } catch (Refusal none) {
            // The condition ProxyHealthy says why there is none.
        }
        return DataplaneStatus.HEARTBEAT;
    }

    private Duration sample() {
        onConntrackState(table.sample(annotations.get(Names.CENSUS)));
        return ConntrackMonitor.INTERVAL;
    }

    private void onConntrackState(ConntrackMonitor.State state) {
        if (!state.equals(conntrack)) {
            conntrack = state;
            onChange.run();
        }
    }

    private Duration probe() {
        ReachabilityMonitor monitor = requireNonNull(probes);
        Duration delay = monitor.runOnce();
        if (!monitor.state().equals(reachability)) {
            reachability = monitor.state();
            onChange.run();
        }
        // The jitter keeps nodes that started together from probing together.
        return delay.plus(
                delay.dividedBy(100).multipliedBy(ThreadLocalRandom.current().nextInt(-10, 11)));
    }

    private boolean probesFail() {
        return probes != null && probes.failing();
    }

    /**
     * What the monitors see now, with the earlier status's pod and times. Empty until each has reported.
     *
     * @param earlier gives the conditions their transition times
     */
    Optional<DataplaneStatus> status(@Nullable String pod, DataplaneStatus earlier) {
        DriftMonitor.State seen = rules;
        ConntrackMonitor.State use = conntrack;
        if (seen == null || use == null) {
            return Optional.empty();
        }
        Optional<ReachabilityMonitor.State> reach = Optional.ofNullable(reachability);
        List<Condition> conditions = Stream.of(
                        seen.conditions().stream(),
                        Stream.of(use.condition()),
                        reach.map(ReachabilityMonitor.State::condition).stream())
                .flatMap(updates -> updates)
                .map(condition -> condition.after(earlier.conditions(), 1, Instant.now()))
                .toList();
        List<Incident> incidents = Stream.concat(
                        seen.incidents().stream(), reach.stream().flatMap(state -> state.incidents().stream()))
                .sorted(Comparator.comparing((Incident incident) -> Instant.parse(incident.startedAt()))
                        .reversed())
                .toList();
        return Optional.of(new DataplaneStatus(
                pod,
                seen.proxy(),
                use.use(),
                conditions,
                incidents,
                earlier.lastHeartbeatTime(),
                earlier.lastCheckTime(),
                seen.repair(),
                parts.config.repair(),
                fullSyncMillis));
    }

    /** The older of the last comparison of the rules and the last round of probes. */
    Optional<Instant> checkedAt() {
        return Stream.concat(
                        drift.checkedAt().stream(),
                        Optional.ofNullable(probes).flatMap(ReachabilityMonitor::checkedAt).stream())
                .min(Comparator.naturalOrder());
    }

    @Override
    public Optional<String> experiment() {
        return parts.coordinator.faultedBy();
    }

    @Override
    public boolean drifts(String service) {
        return drift.hits(service);
    }

    @Override
    public Optional<Writer> writerOf(String rule, OptionalLong since) {
        return drift.writes().writerOf(rule, since);
    }
}
