package dev.flushpoint.agent.watch;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.OnChange;
import dev.flushpoint.agent.Threads;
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
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Creates this node's NodeDataplane, and writes its status whenever the status changes. */
public final class DataplaneReporter {
    private static final Duration BETWEEN_WRITES = Duration.ofMillis(100);

    /** The delay while the Node is missing, and after overwriting a status that the operator wrote. */
    private static final Duration RETRY = Duration.ofSeconds(5);

    /** How long the uninstall hook's status is kept. An agent that outlives this assumes an abandoned uninstall. */
    private static final Duration UNINSTALL_TIME = Duration.ofMinutes(5);

    private final NodeWatch.Parts parts;
    private final KubernetesClient client;
    private final String node;
    private final @Nullable String pod;
    private final MonotonicClock clock;
    private final MonitorLoop loop = new MonitorLoop("dataplane", this::report, _ -> this.writesFail = true);

    private volatile @Nullable NodeWatch watch;
    private volatile @Nullable NodeDataplane stored;
    private volatile DataplaneStatus status = DataplaneStatus.EMPTY;
    private DataplaneStatus written = DataplaneStatus.EMPTY;
    private volatile BooleanSupplier watching = () -> false;
    private volatile boolean writesFail;
    private volatile boolean signedOff;
    private long heartbeatAt;
    private OptionalLong uninstallSeenAt = OptionalLong.empty();

    public DataplaneReporter(NodeWatch.Parts parts) {
        this.parts = parts;
        client = parts.cluster().client();
        clock = parts.clock();
        node = parts.config().node();
        pod = parts.config().pod().orElse(null);
    }

    /** Starts the node's monitors too, once it has read what an earlier agent left. */
    public void start() {
        Threads.startCritical("dataplane-start", () -> {
            parts.cluster().cache().start();
            SharedIndexInformer<NodeDataplane> own = client.resources(NodeDataplane.class)
                    .withName(node)
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .addEventHandler(new OnChange<NodeDataplane>(this::onStored, _ -> onStored(null)));
            own.run();
            watching = own::isWatching;
            NodeDataplane earlier = own.getStore().list().stream().findFirst().orElseGet(NodeDataplane::new);
            status = earlier.getStatus();
            NodeWatch started = new NodeWatch(parts, earlier, loop::wake);
            watch = started;
            started.start();
            registerGauges(parts.metrics());
            loop.start();
        });
    }

    private void registerGauges(MeterRegistry metrics) {
        Gauge.builder("flushpoint.conditions.unchecked", this::unchecked).register(metrics);
        Set<ConditionType> types = EnumSet.range(ConditionType.RulesInSync, ConditionType.ConntrackHealthy);
        if (parts.config().probe()) {
            types.add(ConditionType.ServicesReachable);
        }
        for (ConditionType type : types) {
            Gauge.builder("flushpoint.dataplane.condition", () -> value(type))
                    .tag("type", type.name())
                    .register(metrics);
        }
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
        return parts.cluster().cache().following() && watching.getAsBoolean() && !writesFail;
    }

    /** Marks every condition as Unknown, since nothing will be checked from now on. The operator may be gone too. */
    public void signOff() {
        signedOff = true;
        loop.wake();
        clock.until(
                Duration.ofSeconds(2),
                () -> Optional.ofNullable(stored).stream()
                        .flatMap(object -> object.getStatus().conditions().stream())
                        .allMatch(condition -> condition.status() == Condition.Status.Unknown));
    }

    private Duration report() {
        try {
            if (compose(requireNonNull(watch))) {
                write();
            }
            writesFail = false;
            return DataplaneStatus.HEARTBEAT.dividedBy(10);
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                throw e;
            }
            return BETWEEN_WRITES;
        } catch (ResourceNotFoundException nodeDeleted) {
            return RETRY;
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
        if (cached == null ? signedOff : cached.getStatus().equals(status)) {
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

        NodeWatch monitors = watch;
        if (object != null && monitors != null) {
            monitors.onAnnotations(object.getMetadata().getAnnotations());
        }
        loop.wake();
    }
}
