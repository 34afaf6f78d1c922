package dev.flushpoint.operator.run;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.Events.EventDraft;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.restart.NodePodReader;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.quarkus.arc.All;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Manages a NodeRun until it is completed and restored, and its experiment has read the result. */
@ControllerConfiguration(name = "noderun", generationAwareEventProcessing = false)
public final class NodeRunReconciler implements Reconciler<NodeRun> {
    private static final Duration NODE_CHECK = Duration.ofSeconds(10);
    private static final Duration OWNER_CHECK = Duration.ofMillis(500);

    private final KubernetesClient client;
    private final OperatorConfig config;
    private final ProbePods pods;
    private final NodePodReader nodePods;
    private final List<RunDependents> dependents;
    private final Events events;
    private final Clock clock;
    /** By UID, each open run as it was last seen. */
    private final Map<String, NodeRun> open = new ConcurrentHashMap<>();

    /** The UIDs of the runs whose probe pod and witness this leader has created. This only saves requests. */
    private final Set<String> prepared = ConcurrentHashMap.newKeySet();

    NodeRunReconciler(
            KubernetesClient client,
            OperatorConfig config,
            ProbePods pods,
            NodePodReader nodePods,
            @All List<RunDependents> dependents,
            Events events,
            Clock clock,
            MeterRegistry metrics) {
        this.client = client;
        this.config = config;
        this.pods = pods;
        this.nodePods = nodePods;
        this.dependents = dependents;
        this.events = events;
        this.clock = clock;
        Predicate<NodeRun> injects = run -> run.getSpec().injects();
        Gauge.builder("flushpoint.nodes.held", () -> unsettled(injects))
                .description("Nodes that a run holds")
                .register(metrics);
        Predicate<NodeRun> completed = run -> run.getStatus().phase() == Phase.Completed;
        Gauge.builder("flushpoint.nodes.unrestored", () -> unsettled(completed))
                .description("Nodes whose run has ended without a verified restore")
                .register(metrics);
    }

    private long unsettled(Predicate<NodeRun> counted) {
        return open.values().stream()
                .filter(counted.and(run -> !run.getStatus().settled()))
                .count();
    }

    @Override
    public UpdateControl<NodeRun> reconcile(NodeRun run, Context<NodeRun> context) {
        if (context.isPrimaryResourceDeleted()) {
            prepared.remove(run.getMetadata().getUid());

            open.remove(run.getMetadata().getUid());
            return UpdateControl.noUpdate();
        }
        return ReconcileRunner.run(client, run, this::reconcile, this::fail);
    }

    private void fail(NodeRun stored, ConditionUpdate error) {
        ReconcileRunner.writeStatus(client, stored, stored.getStatus().with(error, clock.instant()));
    }

    Optional<Duration> reconcile(NodeRun run) {
        boolean failedBefore =
                run.getStatus().condition(ConditionType.Reconciled).isPresent();
        boolean released = run.getStatus().phase() == Phase.Completed && !run.labelledOpen();
        Optional<Duration> next;
        if (released) {
            // The operator may have stopped between removing the label and deleting the dependents.
            boolean held = run.hasFinalizer(Names.FINALIZER);
            try {
                next = run.isMarkedForDeletion() && held ? release(run) : Optional.empty();
            } finally {
                if (held || failedBefore) {
                    syncDependents(run);
                }
            }
            open.remove(run.getMetadata().getUid());
        } else {
            next = reconcileOpen(run);
        }
        if (failedBefore) {
            List<Condition> cleared = Condition.without(run.getStatus().conditions(), ConditionType.Reconciled);
            ReconcileRunner.writeStatus(client, run, run.getStatus().withConditions(cleared));
        }
        return next;
    }

    private Optional<Duration> reconcileOpen(NodeRun run) {
        Map<String, String> labels =
                Map.of(Names.NODE, Names.labelValue(run.getSpec().node()), Names.OPEN, "true");
        if (!run.getMetadata().getLabels().entrySet().containsAll(labels.entrySet())) {
            // A witness or hand-written run lacks the labels by which its agent and the queue find it.
            run.getMetadata().getLabels().putAll(labels);
            client.resource(run).update();
            return Optional.empty();
        }
        String uid = run.getMetadata().getUid();

        NodeRun before = open.put(uid, client.getKubernetesSerialization().clone(run));
        announce(run, before == null ? 0 : before.getStatus().timeline().size());
        // An uninstall removes the operator once the slot is free, so the dependents go first. Their errors do not keep
        // the slot.
        if (run.getStatus().phase() == Phase.Completed) {
            Optional<Duration> next;
            try {
                syncDependents(run);
            } finally {
                next = release(run);
            }
            return next;
        }
        Optional<NodeRunStatus> ended = AgentWatchdog.verdict(run, () -> nodeExists(run), clock.instant());
        if (ended.isPresent()) {
            ReconcileRunner.writeStatus(client, run, ended.get());
            return Optional.empty();
        }
        syncDependents(run);
        nodePods.answer(run);
        Duration untilDue = clock.instant().until(AgentWatchdog.due(run)).abs();
        return Optional.of(Collections.min(List.of(NODE_CHECK, untilDue)));
    }

    /** Creates or deletes the objects that a run needs. A witness ends by itself, and is deleted with its owner. */
    private void syncDependents(NodeRun run) {
        String uid = run.getMetadata().getUid();
        // A diagnoseOnly install may create no pod. Its agents refuse the run, and give the true reason.
        if (!run.getSpec().injects()
                || (config.diagnoseOnly() && run.getStatus().count(TimelineEvent.Kind.Accepted) == 0)) {
            return;
        }
        if (run.getStatus().phase() == Phase.Completed) {
            prepared.remove(uid);
            pods.remove(run);
            dependents.forEach(each -> each.sync(run));
        } else if (run.requestedEnding().isEmpty()) {
            if (!prepared.contains(uid)
                    && create(run, Reason.ProbePodNotReady, "the probe pod", () -> pods.start(run))
                    && create(run, Reason.WitnessUnavailable, "the witness's NodeRun", () -> startWitness(run))) {
                prepared.add(uid);
            }
            if (prepared.contains(uid)) {
                dependents.forEach(each -> create(run, each.deniedReason(), each.description(), () -> each.sync(run)));
            }
        }
    }

    /** Returns false if the API server denies the object. The run is then aborted with the server's message. */
    private boolean create(NodeRun run, Reason reason, String what, Runnable creation) {
        try {
            creation.run();
            return true;
        } catch (KubernetesClientException e) {
            if (!ReconcileRunner.isDenial(e)) {
                throw e;
            }
            String message =
                    "The operator may not create %s: %s. Allow it in Flushpoint's namespace, and run the experiment again."
                            .formatted(what, ReconcileRunner.describe(e));
            run.getMetadata().getAnnotations().putAll(Map.of(Names.ABORT, reason.name(), Names.DENIED, message));
            run.setMetadata(client.resource(run).update().getMetadata());
            return false;
        }
    }

    private void startWitness(NodeRun run) {
        if (run.getSpec().witness() == null) {
            return;
        }
        NodeRun witness = new NodeRun();
        witness.setMetadata(Owners.child(run, run.witnessName()).build());
        witness.setSpec(run.getSpec().forWitness(run.getMetadata().getName()));
        if (client.resource(witness).get() == null) {
            client.resource(witness).create();
        }
    }

    private void announce(NodeRun run, int announced) {
        List<TimelineEvent> timeline = run.getStatus().timeline();
        for (int i = announced; i < timeline.size(); i++) {
            TimelineEvent step = timeline.get(i);
            boolean injected = step.kind() == TimelineEvent.Kind.Injected;
            if (injected || step.kind() == TimelineEvent.Kind.Restored) {
                writeEvent(
                        run,
                        String.valueOf(i),
                        injected,
                        "Fault" + step.kind(),
                        injected ? "the fault is in place" : "the fault has ended");
            }
        }
        run.getStatus()
                .condition(ConditionType.Restored)
                .filter(restored -> restored.reason().equals(Reason.RestoreFailed.name()))
                .ifPresent(failed ->
                        writeEvent(run, failed.reason(), true, failed.reason(), "the node is not known to be clean"));
    }

    private void writeEvent(NodeRun run, String key, boolean warning, String reason, String message) {
        String name = run.getMetadata().getName();
        String text = "Flushpoint run %s: %s. The NodeRun's status says more.".formatted(name, message);
        events.onNode(run.getSpec().node(), new EventDraft(name + key, warning, reason, text));
    }

    /** Frees a completed run's slot. A node that is not known to be clean keeps it until the run or Node is deleted. */
    private Optional<Duration> release(NodeRun run) {
        if (!run.getStatus().settled() && !run.isMarkedForDeletion() && nodeExists(run)) {
            return Optional.of(NODE_CHECK);
        }
        // Free the slot first. The finalizer stays until the experiment has stored the run's result.
        if (run.getStatus().settled() && run.getMetadata().getLabels().remove(Names.OPEN) != null) {
            run.setMetadata(client.resource(run).update().getMetadata());
        }
        if (run.hasFinalizer(Names.FINALIZER) && ownerNeedsIt(run)) {
            return run.isMarkedForDeletion()
                    ? Optional.of(OWNER_CHECK)
                    : Optional.of(NODE_CHECK).filter(_ -> !run.getStatus().settled());
        }
        boolean wasOpen = run.getMetadata().getLabels().remove(Names.OPEN) != null;
        if (run.removeFinalizer(Names.FINALIZER) || wasOpen) {
            run.setMetadata(client.resource(run).update().getMetadata());
        }
        return Optional.empty();
    }

    /** If the operator may not read the experiment, it cannot store the result there either. */
    private boolean ownerNeedsIt(NodeRun run) {
        // The experiment removes a settled run's finalizer itself. Reading it for each of its runs would be quadratic.
        if (run.getStatus().settled()
                && !run.isMarkedForDeletion()
                && run.getMetadata().getLabels().containsKey(Names.KIND)
                && !run.getMetadata().getOwnerReferences().isEmpty()) {
            return true;
        }
        try {
            return ownerIsUnfinished(run);
        } catch (KubernetesClientException e) {
            if (run.isMarkedForDeletion() && ReconcileRunner.isDenial(e)) {
                return false;
            }
            throw e;
        }
    }

    private boolean ownerIsUnfinished(NodeRun run) {
        return run.getMetadata().getOwnerReferences().stream()
                .filter(owner -> owner.getApiVersion().startsWith(Names.GROUP + "/"))
                .anyMatch(owner -> {
                    var experiment = client.genericKubernetesResources(owner.getApiVersion(), owner.getKind())
                            .withName(owner.getName())
                            .get();
                    return experiment != null
                            && experiment.getMetadata().getUid().equals(owner.getUid())
                            && !Phase.Completed.name().equals(experiment.get("status", "phase"));
                });
    }

    private boolean nodeExists(NodeRun run) {
        return client.nodes().withName(run.getSpec().node()).get() != null;
    }
}
