package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.kube.Owners;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.util.Map;

/** Builds one experiment's NodeRun objects in memory. */
record NodeRunFactory<S extends ExperimentSpec>(
        Experiment<S, ?> experiment, ExperimentKind<S, ?> kind, String namespace, Instant now) {
    /** The name depends only on the experiment and the node, so the API server rejects a second run for a node. */
    String name(String node) {
        ObjectMeta owner = experiment.getMetadata();
        return Names.withHash(owner.getName() + "-" + node, owner.getUid() + node);
    }

    NodeRun draft(String node) {
        NodeRun run = new NodeRun();
        String experimentName = experiment.getMetadata().getName();
        run.setMetadata(Owners.child(experiment, name(node))
                .addToLabels(Names.NODE, Names.labelValue(node))
                .addToLabels(Names.EXPERIMENT, Names.labelValue(experimentName))
                .addToLabels(Map.of(Names.KIND, experiment.getKind(), Names.OPEN, "true"))
                .withFinalizers(Names.FINALIZER)
                .build());
        ServiceRef echo = new ServiceRef(namespace, Names.ECHO_SERVICE, new IntOrString("http"));
        S spec = experiment.getSpec();
        run.setSpec(NodeRunSpec.of(node, requireNonNullElse(spec.service(), echo), spec, kind.task(spec)));
        return run;
    }

    /** A placeholder for a node that ends without getting a run. */
    NodeRun skipped(String node, Termination ending) {
        NodeRun run = draft(node);
        run.setStatus(run.getStatus().untouched(ending, now));
        return run;
    }

    /** A placeholder for a run that was deleted by force. Creating the run again would inject a second fault. */
    NodeRun lost(String node) {
        NodeRun run = draft(node);
        String removed = "The NodeRun for %s was removed before its result was read.".formatted(node);
        String advice = "The agent restores when its NodeRun is deleted, but that was not observed: read its log.";
        run.setStatus(run.getStatus()
                .in(Phase.Completed)
                .with(Termination.of(Termination.Kind.Error, Reason.ResultLost, removed))
                .with(new ConditionUpdate(ConditionType.Restored, Status.Unknown, Reason.ResultLost, advice), now));
        return run;
    }
}
