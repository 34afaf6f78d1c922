package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.kube.Owners;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Function;

/** One experiment's NodeRuns: finds them, makes them, and asks them to stop. */
final class NodeRunClient<S extends ExperimentSpec> {
    private final KubernetesClient client;
    private final Experiment<S, ?> experiment;
    private final ExperimentKind<S, ?> kind;
    private final ServiceRef service;
    private final Instant now;

    NodeRunClient(
            KubernetesClient client,
            Experiment<S, ?> experiment,
            ExperimentKind<S, ?> kind,
            ServiceRef echo,
            Instant now) {
        this.client = client;
        this.experiment = experiment;
        this.kind = kind;
        this.service = requireNonNullElse(experiment.getSpec().service(), echo);
        this.now = now;
    }

    /** The name is fixed by the experiment's UID and the node, so a second order for the same node cannot be created. */
    NodeRun draft(String node) {
        ObjectMeta owner = experiment.getMetadata();
        NodeRun run = new NodeRun();
        run.setMetadata(new ObjectMetaBuilder()
                .withName(Names.withHash(owner.getName() + "-" + node, owner.getUid() + node))
                .addToLabels(Names.NODE, Names.labelValue(node))
                .addToLabels(Names.EXPERIMENT, Names.labelValue(owner.getName()))
                .addToLabels(Names.KIND, experiment.getKind())
                .addToLabels(Names.OPEN, "true")
                .withFinalizers(Names.FINALIZER)
                .withOwnerReferences(Owners.of(experiment))
                .build());
        run.setSpec(kind.runSpec(experiment.getSpec(), node, service));
        return run;
    }

    /** A node's run. The cache may not show one yet that was just made, so for those the API server is asked. */
    Optional<NodeRun> find(String node, Function<String, Optional<NodeRun>> cache) {
        NodeRun draft = draft(node);
        return cache.apply(draft.getMetadata().getName())
                .or(() -> experiment.getStatus().ordered().contains(node)
                        ? Optional.ofNullable(client.resource(draft).get())
                        : Optional.empty());
    }

    /** An annotation carries the request, since no controller writes to a spec. */
    void abort(NodeRun run, Reason reason) {
        if (run.getStatus().phase() != Phase.Completed && run.requestedEnding().isEmpty()) {
            client.resource(run)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            "{\"metadata\":{\"annotations\":{\"%s\":\"%s\"}}}".formatted(Names.ABORT, reason));
        }
    }

    /** Lets a run that no longer holds its node be deleted, once its result has been read. */
    void removeFinalizer(NodeRun cached) {
        if (cached.hasFinalizer(Names.FINALIZER)
                && !cached.getMetadata().getLabels().containsKey(Names.OPEN)) {
            NodeRun run = client.getKubernetesSerialization().clone(cached);
            run.removeFinalizer(Names.FINALIZER);
            client.resource(run).update();
        }
    }

    /** Stands in for a node that ends without ever getting a run. */
    NodeRun skipped(String node, Termination ending) {
        NodeRun run = draft(node);
        run.setStatus(run.getStatus().untouched(ending, now));
        return run;
    }

    /** Stands in for a run that was removed by force. It is never made again: that would be a second fault. */
    NodeRun lost(String node) {
        NodeRun run = draft(node);
        run.setStatus(run.getStatus()
                .in(Phase.Completed)
                .with(Termination.of(
                        Termination.Kind.Error,
                        Reason.ResultLost,
                        "The NodeRun for %s was removed before its result was read.".formatted(node)))
                .with(
                        new ConditionUpdate(
                                ConditionType.Restored,
                                Condition.Status.Unknown,
                                Reason.ResultLost,
                                "The agent restores when its NodeRun goes, but that was not observed: read its log."),
                        now));
        return run;
    }
}
