package dev.flushpoint.agent.kube;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.conntrack.ConntrackMonitor;
import dev.flushpoint.agent.drift.DriftMonitor;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.ResourceNotFoundException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Creates this node's NodeDataplane, and writes its status whenever the status changes. */
public final class DataplaneReporter {
    private static final Logger LOG = Logger.getLogger(DataplaneReporter.class);
    private static final Duration BETWEEN_WRITES = Duration.ofMillis(100);

    /** The delay after a failed write, and after overwriting a status that the operator wrote. */
    private static final Duration RETRY = Duration.ofSeconds(5);

    /** How long the uninstall hook's status is kept. An agent that outlives this assumes an abandoned uninstall. */
    private static final Duration UNINSTALL_TIME = Duration.ofMinutes(5);

    private final KubernetesClient client;
    private final String node;
    private final @Nullable String pod;
    private final MeterRegistry metrics;
    private final MonotonicClock clock;
    private final InformerServiceCache cache;
    private final Semaphore changeSignal = new Semaphore(0);

    private volatile DriftMonitor.@Nullable State rules;
    private volatile ConntrackMonitor.@Nullable State conntrack;
    private volatile @Nullable NodeDataplane stored;
    private volatile DataplaneStatus status = DataplaneStatus.EMPTY;
    private DataplaneStatus written = DataplaneStatus.EMPTY;
    private volatile boolean writesFail;
    private volatile boolean signedOff;
    private long heartbeatAt;
    private OptionalLong uninstallSeenAt = OptionalLong.empty();

    public DataplaneReporter(
            KubernetesClient client, String node, @Nullable String pod, MeterRegistry metrics, MonotonicClock clock) {
        this.clock = clock;
        this.client = client;
        this.node = node;
        this.pod = pod;
        this.metrics = metrics;
        cache = new InformerServiceCache(client, node, clock);
    }

    public void start(ProxyFinder finder, RepairCoordinator coordinator, ClusterApi cluster) {
        Threads.startCritical("dataplane", () -> {
            cache.start();
            SharedIndexInformer<NodeDataplane> own = client.resources(NodeDataplane.class)
                    .withName(node)
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .addEventHandler(new OnChange<NodeDataplane>(this::onStored, _ -> onStored(null)));
            own.run();
            status = own.getStore().list().stream()
                    .findFirst()
                    .map(NodeDataplane::getStatus)
                    .orElse(status);
            List<Incident> incidents = status.incidents();
            new DriftMonitor(finder, cache, coordinator, cluster, metrics, incidents, this::onDriftState, clock)
                    .start();
            ConntrackUse earlier = status.conntrack();
            ConntrackMonitor table =
                    new ConntrackMonitor(cache, coordinator, metrics, earlier == null ? null : earlier.census(), clock);
            Threads.startCritical("conntrack", () -> sampleForever(table));

            Supplier<Number> withoutEndpoints = () -> cache.withoutEndpoints(cluster.resyncService());
            Gauge.builder("flushpoint.services.without.endpoints", withoutEndpoints)
                    .register(metrics);
            for (ConditionType type : EnumSet.range(ConditionType.RulesInSync, ConditionType.ConntrackHealthy)) {
                Gauge.builder("flushpoint.dataplane.condition", () -> value(type))
                        .tag("type", type.name())
                        .register(metrics);
            }
            writeForever();
        });
    }

    private int value(ConditionType type) {
        return switch (status.condition(type).map(Condition::status).orElse(Condition.Status.Unknown)) {
            case True -> 1;
            case False -> 0;
            case Unknown -> -1;
        };
    }

    private void onDriftState(DriftMonitor.State state) {
        if (!state.equals(rules)) {
            rules = state;
            changeSignal.release();
        }
    }

    /** Whether the API watches are open, and writes of the NodeDataplane succeed. */
    public boolean upToDate() {
        return cache.following() && !writesFail;
    }

    /** Marks every condition as Unknown, since nothing will be checked from now on. The operator may be gone too. */
    public void signOff() {
        signedOff = true;
        changeSignal.release();
        clock.until(
                Duration.ofSeconds(2),
                () -> Optional.ofNullable(stored).stream()
                        .flatMap(object -> object.getStatus().conditions().stream())
                        .allMatch(condition -> condition.status() == Condition.Status.Unknown));
    }

    private void sampleForever(ConntrackMonitor table) {
        while (true) {
            NodeDataplane object = stored;
            Map<String, String> annotations =
                    object == null ? Map.of() : object.getMetadata().getAnnotations();
            ConntrackMonitor.State state = table.sample(annotations.get(Names.CENSUS));
            if (!state.equals(conntrack)) {
                conntrack = state;
                changeSignal.release();
            }
            clock.sleep(ConntrackMonitor.INTERVAL);
        }
    }

    private void writeForever() {
        while (true) {
            var _ = Uninterruptibles.tryAcquireUninterruptibly(changeSignal, RETRY.multipliedBy(6));
            changeSignal.drainPermits();
            try {
                compose();
                write();
                writesFail = false;
            } catch (KubernetesClientException e) {
                if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                    writesFail = true;
                    LOG.warnf("Could not write the NodeDataplane: %s", e.getMessage());
                }
                clock.sleep(e.getCode() == HttpURLConnection.HTTP_CONFLICT ? BETWEEN_WRITES : RETRY);
                changeSignal.release();
            } catch (ResourceNotFoundException nodeDeleted) {
                clock.sleep(RETRY);
                changeSignal.release();
            }
        }
    }

    private void compose() {
        DriftMonitor.State seen = rules;
        ConntrackMonitor.State table = conntrack;
        if (seen != null && table != null) {
            List<Condition> earlier = status.conditions();
            String heartbeat = status.lastHeartbeatTime();
            if (heartbeat == null
                    || written.equals(DataplaneStatus.EMPTY)
                    || clock.elapsed(DataplaneStatus.HEARTBEAT, heartbeatAt)) {
                heartbeat = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
                heartbeatAt = clock.now();
            }
            List<Condition> conditions = Stream.concat(seen.conditions().stream(), Stream.of(table.condition()))
                    .map(condition -> condition.after(earlier, 1, Instant.now()))
                    .toList();
            status = new DataplaneStatus(pod, seen.proxy(), table.use(), conditions, seen.incidents(), heartbeat);
        }
        if (signedOff) {
            status = status.unknown(
                    Reason.AgentAway, "The agent has been shut down, so nothing is checked.", Instant.now());
        }
    }

    /** Whether the uninstall hook has just marked this agent's status. */
    private boolean uninstalling(DataplaneStatus found) {
        boolean marked = Objects.equals(found.agentPod(), pod)
                && found.conditions().stream()
                        .anyMatch(condition -> condition.reason().equals(Reason.Uninstalled.name()));
        uninstallSeenAt = marked ? OptionalLong.of(uninstallSeenAt.orElse(clock.now())) : OptionalLong.empty();
        return marked && pod != null && !clock.elapsed(UNINSTALL_TIME, uninstallSeenAt.getAsLong());
    }

    private void write() {
        NodeDataplane cached = stored;
        if (rules == null
                || conntrack == null
                || (cached != null && cached.getStatus().equals(status))) {
            return;
        }
        NodeDataplane object = Optional.ofNullable(
                        client.resources(NodeDataplane.class).withName(node).get())
                .orElseGet(this::create);
        if (!object.getStatus().equals(status) && !uninstalling(object.getStatus())) {
            boolean overruled = status.equals(written) && !object.getStatus().equals(DataplaneStatus.EMPTY);
            object.setStatus(status);
            client.resource(object).updateStatus();
            written = status;
            clock.sleep(overruled ? RETRY : BETWEEN_WRITES);
        }
    }

    /** The Node owns the NodeDataplane, so that both are deleted together. */
    private NodeDataplane create() {
        Node owner = client.nodes().withName(node).require();
        NodeDataplane object = new NodeDataplane();
        object.setMetadata(new ObjectMetaBuilder().withName(node).build());
        object.addOwnerReference(owner);
        return client.resource(object).create();
    }

    /** @param object null if it was deleted */
    private void onStored(@Nullable NodeDataplane object) {
        stored = object;
        changeSignal.release();
    }
}
