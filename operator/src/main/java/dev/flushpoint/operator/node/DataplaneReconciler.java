package dev.flushpoint.operator.node;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.Events.EventDraft;
import dev.flushpoint.operator.kube.Pages;
import dev.flushpoint.operator.kube.ReconcileRunner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a node's incidents into Events, and sets its conditions to Unknown when its agent is gone. */
@ControllerConfiguration(name = "dataplane", generationAwareEventProcessing = false)
public final class DataplaneReconciler implements Reconciler<NodeDataplane> {
    /** An agent that has just started writes its status up to two readiness probes before its pod turns Ready. */
    private static final Duration UNREADY = Duration.ofSeconds(8);
    /** Shorter than an Event's time to live, so that a new leader does not write an expired Event again. */
    private static final Duration MAX_EVENT_AGE = Duration.ofMinutes(30);

    private final KubernetesClient client;
    private final String namespace;
    private final Events events;
    private final Clock clock;
    private final DataplaneCache known;

    /** By node, the keys of the Events that this leader has written. */
    private final Map<String, Set<String>> announced = new ConcurrentHashMap<>();

    private volatile @Nullable InformerEventSource<Pod, NodeDataplane> agentPods;
    private volatile @Nullable InformerEventSource<DaemonSet, NodeDataplane> agentSet;

    DataplaneReconciler(
            KubernetesClient client,
            OperatorConfig config,
            Events events,
            Clock clock,
            DataplaneCache known,
            MeterRegistry metrics) {
        Gauge.builder("flushpoint.nodes.unwatched", this::unwatched).register(metrics);
        this.known = known;
        this.client = client;
        this.namespace = config.namespace();
        this.events = events;
        this.clock = clock;
    }

    @Override
    public List<EventSource<?, NodeDataplane>> prepareEventSources(EventSourceContext<NodeDataplane> context) {
        var agents = InformerEventSourceConfiguration.from(Pod.class, NodeDataplane.class)
                .withNamespaces(Set.of(namespace))
                .withLabelSelector("app.kubernetes.io/component=agent")
                .withInformerListLimit(Pages.SIZE)
                .withItemStore(new AgentPodStore())
                .withSecondaryToPrimaryMapper(pod -> pod.getSpec().getNodeName() == null
                        ? Set.of()
                        : Set.of(new ResourceID(pod.getSpec().getNodeName())));
        InformerEventSource<Pod, NodeDataplane> source = new InformerEventSource<>(agents.build(), context);
        agentPods = source;
        var sets = InformerEventSourceConfiguration.from(DaemonSet.class, NodeDataplane.class)
                .withNamespaces(Set.of(namespace))
                .withLabelSelector("app.kubernetes.io/component=agent")
                .withSecondaryToPrimaryMapper(_ -> Set.of());
        InformerEventSource<DaemonSet, NodeDataplane> set = new InformerEventSource<>(sets.build(), context);
        agentSet = set;
        return List.of(source, set);
    }

    private long unwatched() {
        return UnwatchedNodes.count(
                cached(agentSet).findFirst(), cached(agentPods).toList(), known.all(), clock.instant());
    }

    private static <T extends HasMetadata> Stream<T> cached(@Nullable InformerEventSource<T, NodeDataplane> source) {
        return source != null && source.isRunning() ? source.list() : Stream.empty();
    }

    @Override
    public UpdateControl<NodeDataplane> reconcile(NodeDataplane dataplane, Context<NodeDataplane> context) {
        String node = dataplane.getMetadata().getName();
        if (context.isPrimaryResourceDeleted()) {
            announced.remove(node);
            known.remove(node);
            return UpdateControl.noUpdate();
        }
        known.put(node, dataplane.getStatus());
        return ReconcileRunner.run(
                client, dataplane, copy -> reconcile(copy, context.getSecondaryResources(Pod.class)), this::fail);
    }

    private void fail(NodeDataplane stored, ConditionUpdate error) {
        DataplaneStatus unknown = stored.getStatus().unknown(Reason.OperatorFailed, error.message(), clock.instant());
        ReconcileRunner.writeStatus(client, stored, unknown);
    }

    private void announce(String node, DataplaneStatus status) {
        List<EventDraft> drafts = drafts(status, clock.instant());
        Set<String> before = announced.getOrDefault(node, Set.of());
        drafts.stream().filter(draft -> !before.contains(draft.key())).forEach(draft -> events.onNode(node, draft));
        announced.put(node, drafts.stream().map(EventDraft::key).collect(Collectors.toSet()));
    }

    /** Incidents that an experiment caused get no Event. */
    private static List<EventDraft> drafts(DataplaneStatus status, Instant now) {
        Predicate<String> recent =
                time -> Instant.parse(time).plus(MAX_EVENT_AGE).isAfter(now);
        List<EventDraft> drafts = new ArrayList<>();
        for (Incident incident : status.incidents().reversed()) {
            if (incident.experiment() != null) {
                continue;
            }
            String start = incident.startedAt();
            String end = incident.endedAt();
            if (recent.test(start)) {
                drafts.add(new EventDraft(start, true, incident.cause().name(), outline(incident)));
            }
            Incident.EndedBy by = incident.endedBy();
            if (end != null && by != null && by != Incident.EndedBy.Superseded && recent.test(end)) {
                String after = Durations.about(incident.length().orElseThrow().toMillis());
                boolean probes = incident.cause() == Incident.Cause.Unreachable;
                String message = "%s again, after %s (ended by: %s)."
                        .formatted(
                                probes ? "The node's pods reach Services" : "The Service rules match the API",
                                after,
                                by);
                drafts.add(new EventDraft(
                        start + " ended", false, (probes ? Reason.Reachable : Reason.InSync).name(), message));
            }
        }
        // These two turn false with an incident or an experiment, which has its own Events.
        for (Condition each : Condition.without(
                Condition.without(status.conditions(), ConditionType.RulesInSync), ConditionType.ServicesReachable)) {
            String since = each.lastTransitionTime();
            if (each.status() == Condition.Status.False && recent.test(since)) {
                drafts.add(EventDraft.of(each.type() + since, true, each, "the node's NodeDataplane"));
            }
        }
        return drafts;
    }

    private static String outline(Incident incident) {
        String what = switch (incident.cause()) {
            case RulesLost -> "The rules of %d Services were lost.".formatted(incident.servicesHit());
            case ProxyStalled -> "kube-proxy has stopped following the API.";
            case LeftoverRules -> "Another kube-proxy mode's rules are left on the node.";
            case Unreachable -> "The node's pods cannot reach Services (%s).".formatted(incident.code());
        };
        Writer writer = incident.writer();
        // Its pod would be another namespace's name.
        String who = writer == null || writer.pid() == null
                ? ""
                : " The writer was %s (pid %d).".formatted(writer.command(), writer.pid());
        return what + who + " 'kubectl flushpoint nodes' and the node's NodeDataplane have the cause and the fix.";
    }

    private Optional<Duration> reconcile(NodeDataplane dataplane, Set<Pod> agents) {
        DataplaneStatus status = dataplane.getStatus();
        announce(dataplane.getMetadata().getName(), status);
        String name = status.agentPod();
        if (name == null
                || agents.stream()
                        .anyMatch(pod -> pod.getMetadata().getName().equals(name) && Readiness.isPodReady(pod))) {
            return Optional.empty();
        }
        String away = "The agent %s/%s is gone or not Ready, so nothing is checked.".formatted(namespace, name);
        DataplaneStatus unknown = status.unknown(Reason.AgentAway, away, clock.instant());
        if (unknown.equals(status)
                || status.conditions().stream()
                        .anyMatch(condition -> condition.reason().equals(Reason.Uninstalled.name()))) {
            return Optional.empty();
        }
        // The cache may not show a new agent yet.
        Pod pod = client.pods().inNamespace(namespace).withName(name).get();
        if (pod != null
                && (Readiness.isPodReady(pod)
                        || recent(unreadySince(pod))
                        || (status.lastHeartbeatTime() != null && recent(Instant.parse(status.lastHeartbeatTime()))))) {
            return Optional.of(UNREADY.dividedBy(2));
        }
        ReconcileRunner.writeStatus(client, dataplane, unknown);
        return Optional.empty();
    }

    private boolean recent(Instant time) {
        return Duration.between(time, clock.instant()).abs().compareTo(UNREADY) < 0;
    }

    private static Instant unreadySince(Pod pod) {
        return Instant.parse(pod.getStatus().getConditions().stream()
                .filter(condition -> condition.getType().equals("Ready"))
                .map(PodCondition::getLastTransitionTime)
                .findFirst()
                .orElse(pod.getMetadata().getCreationTimestamp()));
    }
}
