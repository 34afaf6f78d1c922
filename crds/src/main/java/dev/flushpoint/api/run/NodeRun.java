package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;

/** One node's part of an experiment: what the agent is to do, and what the agent measured. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@JsonClassDescription("Internal: one node's part of an experiment, with that node's measurements and timeline.")
@AdditionalPrinterColumn(name = "Node", jsonPath = ".spec.node")
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(name = "Ending", jsonPath = ".status.ending.kind")
@AdditionalPrinterColumn(name = "Restored", jsonPath = ".status.conditions[?(@.type==\"Restored\")].status")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
public final class NodeRun extends CustomResource<NodeRunSpec, NodeRunStatus> {
    private static final long serialVersionUID = 1L;

    @Override
    protected NodeRunStatus initStatus() {
        return NodeRunStatus.UNCLAIMED;
    }

    /** Whether the run has the label {@link Names#OPEN}. */
    public boolean labelledOpen() {
        return getMetadata().getLabels().containsKey(Names.OPEN);
    }

    /** Whether an agent has claimed a run that injects a fault, and its node is not yet known to be clean. */
    public boolean mayHaveFaultInPlace() {
        return getSpec().injects()
                && getStatus().phase() != Phase.Pending
                && !getStatus().settled();
    }

    /** The name of this run's witness, should it have one. */
    public String witnessName() {
        return Names.withHash(
                "witness-" + getMetadata().getName(), getMetadata().getUid());
    }

    /** The name of the run's experiment, or the run's own name if no experiment owns the run. */
    public String experimentName() {
        return getMetadata().getOwnerReferences().stream()
                .map(OwnerReference::getName)
                .findFirst()
                .orElse(getMetadata().getName());
    }

    /** How the run must end now, if the operator or a user has asked for that. */
    public Optional<Termination> requestedEnding() {
        Map<String, String> annotations = getMetadata().getAnnotations();
        String denied = annotations.get(Names.DENIED);
        if (denied == null || !annotations.containsKey(Names.ABORT)) {
            return Names.abortReason(this).map(Termination::aborted);
        }
        return Optional.of(new Termination(
                getStatus().count(TimelineEvent.Kind.Injected) > 0 ? Termination.Kind.Error : Termination.Kind.Refused,
                requireNonNull(annotations.get(Names.ABORT)),
                denied));
    }

    public static boolean allCompleted(Collection<NodeRun> runs) {
        return runs.stream().allMatch(run -> run.getStatus().phase() == Phase.Completed);
    }
}
