package dev.flushpoint.agent.watch;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.kube.OnChange;
import dev.flushpoint.agent.kube.WorkNotices;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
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
import java.util.EnumSet;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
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
    private final AgentConfig config;
    private final String node;
    private final @Nullable String pod;
    private final WorkNotices notices;
    private final MeterRegistry metrics;
    private final MonotonicClock clock;
    private final InformerServiceCache cache;
    private final Semaphore changeSignal = new Semaphore(0);

    private volatile @Nullable NodeWatch watch;
    private volatile @Nullable NodeDataplane stored;
    private volatile DataplaneStatus status = DataplaneStatus.EMPTY;
    private DataplaneStatus written = DataplaneStatus.EMPTY;
    private volatile BooleanSupplier watching = () -> false;
    private volatile boolean writesFail;
    private volatile boolean signedOff;
    private long heartbeatAt;
    private OptionalLong uninstallSeenAt = OptionalLong.empty();

    public DataplaneReporter(
            KubernetesClient client,
            AgentConfig config,
            WorkNotices notices,
            MeterRegistry metrics,
            MonotonicClock clock) {
        this.notices = notices;
        this.clock = clock;
        this.client = client;
        this.config = config;
        this.metrics = metrics;
        node = config.node();
        pod = config.pod().orElse(null);
        cache = new InformerServiceCache(client, node, clock);
    }

    public void start(ProxyFinder finder, RepairCoordinator coordinator, KubernetesClusterApi cluster) {
        Threads.startCritical("dataplane", () -> {
            cache.start();
            SharedIndexInformer<NodeDataplane> own = client.resources(NodeDataplane.class)
                    .withName(node)
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .addEventHandler(new OnChange<NodeDataplane>(this::onStored, _ -> onStored(null)));
            own.run();
            watching = own::isWatching;
            NodeDataplane earlier = own.getStore().list().stream().findFirst().orElseGet(NodeDataplane::new);
            status = earlier.getStatus();
            NodeWatch.Parts parts = new NodeWatch.Parts(config, finder, coordinator, cluster, cache, metrics, clock);
            NodeWatch started = new NodeWatch(parts, earlier, changeSignal::release);
            watch = started;
            started.start();
            Supplier<Number> withoutEndpoints = () -> cache.withoutEndpoints(cluster.resyncService());
            Gauge.builder("flushpoint.services.without.endpoints", withoutEndpoints)
                    .register(metrics);
            Gauge.builder("flushpoint.conditions.unchecked", this::unchecked).register(metrics);
            Set<ConditionType> types = EnumSet.range(ConditionType.RulesInSync, ConditionType.ConntrackHealthy);
            if (config.probe()) {
                types.add(ConditionType.ServicesReachable);
            }
            for (ConditionType type : types) {
                Gauge.builder("flushpoint.dataplane.condition", () -> value(type))
                        .tag("type", type.name())
                        .register(metrics);
            }
            writeForever(started);
        });
    }

    private int value(ConditionType type) {
        return switch (status.condition(type).map(Condition::status).orElse(Condition.Status.Unknown)) {
            case True -> 1;
            case False -> 0;
            case Unknown -> -1;
        };
    }

    /** How many conditions are Unknown because the agent cannot see what it should. */
    private long unchecked() {
        Set<String> blind = Set.of(Reason.NotChecked.name(), Reason.BlockedByPolicy.name());
        return status.conditions().stream()
                .filter(condition -> blind.contains(condition.reason()))
                .count();
    }

    /** Whether the API watches are open, and writes of the NodeDataplane succeed. */
    public boolean upToDate() {
        return cache.following() && watching.getAsBoolean() && !writesFail;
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

    private void writeForever(NodeWatch monitors) {
        while (true) {
            var _ = Uninterruptibles.tryAcquireUninterruptibly(changeSignal, RETRY.multipliedBy(6));
            changeSignal.drainPermits();
            try {
                if (compose(monitors)) {
                    write();
                }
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

    /** Returns whether there is a status to write. Its times are renewed only when it has changed, or is due. */
    private boolean compose(NodeWatch monitors) {
        DataplaneStatus seen = monitors.status(pod, status).orElse(null);
        if (seen == null) {
            return false;
        }
        if (!signedOff
                && (!seen.equals(status)
                        || written.equals(DataplaneStatus.EMPTY)
                        || clock.elapsed(DataplaneStatus.HEARTBEAT, heartbeatAt))) {
            heartbeatAt = clock.now();
            status = seen.confirmed(Instant.now(), monitors.checkedAt());
        }
        if (signedOff) {
            status = status.unknown(
                    Reason.AgentAway, "The agent has been shut down, so nothing is checked.", Instant.now());
        }
        return true;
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
        if (cached != null && cached.getStatus().equals(status)) {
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
        notices.onStored(object);
        NodeWatch monitors = watch;
        if (object != null && monitors != null) {
            monitors.onAnnotations(object.getMetadata().getAnnotations());
        }
        changeSignal.release();
    }
}
