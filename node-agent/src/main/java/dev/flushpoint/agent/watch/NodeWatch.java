package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.drift.ConntrackWatch;
import dev.flushpoint.agent.drift.Sentinel;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.Cluster;
import dev.flushpoint.agent.repair.Interlock;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.node.ConntrackUse;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.ResourceNotFoundException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Keeps this node's NodeDataplane true. It makes the object, and writes its status only when that changes. */
public final class NodeWatch {
    private static final Logger LOG = Logger.getLogger(NodeWatch.class);
    private static final Duration BETWEEN_WRITES = Duration.ofMillis(100);

    /** After a failure, and before it contradicts the operator a second time. */
    private static final Duration RETRY = Duration.ofSeconds(5);

    private final KubernetesClient client;
    private final String node;
    private final @Nullable String pod;
    private final MeterRegistry metrics;
    private final ServiceMirror mirror;
    private final Semaphore news = new Semaphore(0);

    private volatile Sentinel.@Nullable State rules;
    private volatile ConntrackWatch.@Nullable State conntrack;
    private volatile @Nullable NodeDataplane stored;
    private volatile DataplaneStatus status = DataplaneStatus.EMPTY;
    private DataplaneStatus written = DataplaneStatus.EMPTY;

    public NodeWatch(KubernetesClient client, String node, @Nullable String pod, MeterRegistry metrics) {
        this.client = client;
        this.node = node;
        this.pod = pod;
        this.metrics = metrics;
        mirror = new ServiceMirror(client, node);
    }

    public void start(ProxyFinder finder, Interlock interlock, Cluster cluster) {
        Threads.vital("dataplane", () -> {
            mirror.start();
            SharedIndexInformer<NodeDataplane> own = client.resources(NodeDataplane.class)
                    .withName(node)
                    .runnableInformer(0)
                    .exceptionHandler((_, _) -> true)
                    .addEventHandler(new Own());
            own.run();
            status = own.getStore().list().stream()
                    .findFirst()
                    .map(NodeDataplane::getStatus)
                    .orElse(status);
            new Sentinel(finder, mirror, interlock, cluster, metrics, status.incidents(), this::rulesAre).start();
            ConntrackWatch table = new ConntrackWatch(
                    mirror,
                    interlock,
                    metrics,
                    Optional.ofNullable(status.conntrack())
                            .map(ConntrackUse::census)
                            .orElse(null));
            Threads.vital("conntrack", () -> sampleForever(table));
            Thread.startVirtualThread(this::keepConnectionOpen);
            Gauge.builder("flushpoint.services.without.endpoints", () -> mirror.withoutEndpoints(cluster.lever()))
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

    private void rulesAre(Sentinel.State state) {
        if (!state.equals(rules)) {
            rules = state;
            news.release();
        }
    }

    /** A full conntrack table could not be reported over a connection that has yet to be made. */
    private void keepConnectionOpen() {
        while (true) {
            Poll.sleep(Duration.ofMinutes(1));
            try {
                client.raw("/version");
            } catch (KubernetesClientException e) {
                LOG.debug("The API server is out of reach", e);
            }
        }
    }

    private void sampleForever(ConntrackWatch table) {
        while (true) {
            NodeDataplane object = stored;
            ConntrackWatch.State state = table.sample(
                    object == null
                            ? null
                            : object.getMetadata().getAnnotations().get(Names.CENSUS));
            if (!state.equals(conntrack)) {
                conntrack = state;
                news.release();
            }
            Poll.sleep(ConntrackWatch.INTERVAL);
        }
    }

    private void writeForever() {
        while (true) {
            news.acquireUninterruptibly();
            news.drainPermits();
            try {
                compose();
                write();
            } catch (KubernetesClientException e) {
                if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                    LOG.warnf("Could not write the NodeDataplane: %s", e.getMessage());
                }
                Poll.sleep(e.getCode() == HttpURLConnection.HTTP_CONFLICT ? BETWEEN_WRITES : RETRY);
                news.release();
            } catch (ResourceNotFoundException nodeDeleted) {
                Poll.sleep(RETRY);
                news.release();
            }
        }
    }

    private void compose() {
        Sentinel.State seen = rules;
        ConntrackWatch.State table = conntrack;
        if (seen != null && table != null) {
            List<Condition> earlier = status.conditions();
            status = new DataplaneStatus(
                    pod,
                    seen.proxy(),
                    table.use(),
                    Stream.concat(seen.claims().stream(), Stream.of(table.claim()))
                            .map(claim -> claim.after(earlier, 1, Instant.now()))
                            .toList(),
                    seen.incidents());
        }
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
        if (!object.getStatus().equals(status)) {
            boolean overruled = status.equals(written) && !object.getStatus().equals(DataplaneStatus.EMPTY);
            object.setStatus(status);
            client.resource(object).updateStatus();
            written = status;
            Poll.sleep(overruled ? RETRY : BETWEEN_WRITES);
        }
    }

    /** Its owner is the Node, so that it goes when the Node does. */
    private NodeDataplane create() {
        Node owner = client.nodes().withName(node).require();
        NodeDataplane object = new NodeDataplane();
        object.setMetadata(new ObjectMetaBuilder()
                .withName(node)
                .addNewOwnerReference()
                .withApiVersion("v1")
                .withKind("Node")
                .withName(node)
                .withUid(owner.getMetadata().getUid())
                .endOwnerReference()
                .build());
        return client.resource(object).create();
    }

    private final class Own implements ResourceEventHandler<NodeDataplane> {
        @Override
        public void onAdd(NodeDataplane object) {
            stored = object;
            news.release();
        }

        @Override
        public void onUpdate(NodeDataplane old, NodeDataplane object) {
            onAdd(object);
        }

        @Override
        public void onDelete(NodeDataplane object, boolean finalStateUnknown) {
            stored = null;
            news.release();
        }
    }
}
