package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/** Asks one node's agent to inspect the node for a diagnosis, and holds what the agent saw. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@JsonClassDescription(
        "Internal: asks one node's agent to inspect the node for a ServiceDiagnosis. It leaves nothing behind, and is deleted once it has been read.")
@AdditionalPrinterColumn(name = "Node", jsonPath = ".spec.node")
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
public final class NodeInspection extends CustomResource<NodeInspectionSpec, NodeInspectionStatus> {
    private static final long serialVersionUID = 1L;

    @Override
    protected NodeInspectionStatus initStatus() {
        return NodeInspectionStatus.in(Phase.Pending, null);
    }
}
