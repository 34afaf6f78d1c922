package dev.flushpoint.operator.run;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Step;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Conflicts;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.Owners;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Looks after a NodeRun from its creation until it has settled and its experiment has read the result. */
@ControllerConfiguration(name = "noderun", generationAwareEventProcessing = false)
public final class NodeRunReconciler implements Reconciler<NodeRun> {
    private static final Duration NODE_CHECK = Duration.ofSeconds(10);
    private static final Duration OWNER_CHECK = Duration.ofMillis(500);

    private final KubernetesClient client;
    private final ProbePods pods;
    private final ScratchServices scratch;
    private final Events events;
    private final Clock clock;
    /** By UID, what this leader has done for each open run. Doing it twice is harmless, only wasteful. */
    private final Map<String, Tended> open = new ConcurrentHashMap<>();

    private record Tended(NodeRun run, boolean helped) {}

    NodeRunReconciler(
            KubernetesClient client,
            OperatorConfig config,
            ProbePods pods,
            Events events,
            Clock clock,
            MeterRegistry metrics) {
        this.client = client;
        this.pods = pods;
        this.scratch = new ScratchServices(client, config.namespace());
        this.events = events;
        this.clock = clock;
        gauge(
                metrics,
                "flushpoint.nodes.held",
                "Nodes that a run holds",
                run -> !run.getStatus().settled() && run.getSpec().injects());
        gauge(
                metrics,
                "flushpoint.nodes.unrestored",
                "Nodes whose run has ended without a verified restore",
                run -> !run.getStatus().settled() && run.getStatus().phase() == Phase.Completed);
    }

    private void gauge(MeterRegistry metrics, String name, String description, Predicate<NodeRun> counted) {
        Gauge.builder(
                        name,
                        () -> open.values().stream()
                                .map(Tended::run)
                                .filter(counted)
                                .count())
                .description(description)
                .register(metrics);
    }

    @Override
    public UpdateControl<NodeRun> reconcile(NodeRun run, Context<NodeRun> context) {
        boolean released = run.getStatus().phase() == Phase.Completed
                && !run.getMetadata().getLabels().containsKey(Names.OPEN);
        if (context.isPrimaryResourceDeleted() || released) {
            open.remove(run.getMetadata().getUid());
            if (context.isPrimaryResourceDeleted()
                    || !run.isMarkedForDeletion()
                    || !run.hasFinalizer(Names.FINALIZER)) {
                return UpdateControl.noUpdate();
            }
            return Conflicts.reconcile(
                    () -> release(client.getKubernetesSerialization().clone(run)));
        }
        return Conflicts.reconcile(
                () -> tend(client.getKubernetesSerialization().clone(run)));
    }

    private Optional<Duration> tend(NodeRun run) {
        Map<String, String> labels =
                Map.of(Names.NODE, Names.labelValue(run.getSpec().node()), Names.OPEN, "true");
        if (!run.getMetadata().getLabels().entrySet().containsAll(labels.entrySet())) {
            // A witness, or a NodeRun written by hand: its agent must see it, and it must count towards the limit.
            run.getMetadata().getLabels().putAll(labels);
            client.resource(run).update();
            return Optional.empty();
        }
        boolean completed = run.getStatus().phase() == Phase.Completed;
        Optional<Tended> before = Optional.ofNullable(open.get(run.getMetadata().getUid()));
        if (run.getSpec().outage() != null && run.getSpec().injects()) {
            scratch.keep(run);
        }
        keepHelpers(run, before, !completed && run.getSpec().injects());
        announce(
                run,
                before.map(tended -> tended.run.getStatus().timeline().size()).orElse(0));
        if (completed) {
            return release(run);
        }
        Optional<NodeRunStatus> ended = Watchdog.verdict(run, nodeExists(run), clock.instant());
        if (ended.isPresent()) {
            run.setStatus(ended.get());
            client.resource(run).updateStatus();
            return Optional.empty();
        }
        return Optional.of(Collections.min(List.of(
                NODE_CHECK, Duration.between(clock.instant(), Watchdog.due(run)).abs())));
    }

    /** A run's witness ends by itself when the run does, and is collected with it. */
    private void keepHelpers(NodeRun run, Optional<Tended> before, boolean wanted) {
        if (before.filter(tended -> tended.helped == wanted).isEmpty()) {
            if (wanted) {
                pods.start(run);
                startWitness(run);
            } else {
                pods.remove(run);
            }
        }
        open.put(
                run.getMetadata().getUid(),
                new Tended(client.getKubernetesSerialization().clone(run), wanted));
    }

    private void startWitness(NodeRun run) {
        if (run.getSpec().witness() == null) {
            return;
        }
        NodeRun witness = new NodeRun();
        witness.setMetadata(new ObjectMetaBuilder()
                .withName(run.witnessName())
                .withOwnerReferences(Owners.of(run))
                .build());
        witness.setSpec(run.getSpec().forWitness(run.getMetadata().getName()));
        if (client.resource(witness).get() == null) {
            client.resource(witness).create();
        }
    }

    private void announce(NodeRun run, int told) {
        String name = run.getMetadata().getName();
        List<Step> timeline = run.getStatus().timeline();
        for (int i = told; i < timeline.size(); i++) {
            Step step = timeline.get(i);
            if (step.kind() == Step.Kind.Injected || step.kind() == Step.Kind.Restored) {
                events.onNode(
                        run.getSpec().node(),
                        new Events.Note(
                                name + i,
                                step.kind() == Step.Kind.Injected,
                                "Fault" + step.kind(),
                                "Flushpoint run %s: %s".formatted(name, step.message())));
            }
        }
        run.getStatus()
                .condition(ConditionType.Restored)
                .filter(restored -> restored.reason().equals(Reason.RestoreFailed.name()))
                .ifPresent(failed -> events.onNode(
                        run.getSpec().node(),
                        new Events.Note(
                                name + failed.reason(),
                                true,
                                failed.reason(),
                                "Flushpoint run %s: %s".formatted(name, failed.message()))));
    }

    /** A node that is not known to be clean keeps its place in the limit, until its run or the Node is deleted. */
    private Optional<Duration> release(NodeRun run) {
        if (!run.getStatus().settled() && !run.isMarkedForDeletion() && nodeExists(run)) {
            return Optional.of(NODE_CHECK);
        }
        boolean needed = ownerNeedsIt(run);
        if (needed && !run.getStatus().settled()) {
            return Optional.of(run.isMarkedForDeletion() ? OWNER_CHECK : NODE_CHECK);
        }
        // The finalizer keeps a result that is still needed. The experiment removes it when it ends.
        boolean wasOpen = run.getMetadata().getLabels().remove(Names.OPEN) != null;
        if ((!needed && run.removeFinalizer(Names.FINALIZER)) || wasOpen) {
            client.resource(run).update();
        }
        return needed && run.isMarkedForDeletion() ? Optional.of(OWNER_CHECK) : Optional.empty();
    }

    private boolean ownerNeedsIt(NodeRun run) {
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
