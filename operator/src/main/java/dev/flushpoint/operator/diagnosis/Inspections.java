package dev.flushpoint.operator.diagnosis;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** One diagnosis's NodeInspections: first one for each node that is asked, and then those of its trace. */
record Inspections(KubernetesClient client, String uid) {

    List<NodeInspection> list() {
        return client.resources(NodeInspection.class)
                .withLabel(Names.DIAGNOSIS, uid)
                .list()
                .getItems();
    }

    /** Does nothing if it exists, as it does after a restart of the operator. */
    void create(String name, NodeInspectionSpec spec) {
        NodeInspection inspection = new NodeInspection();
        inspection.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .addToLabels(Names.DIAGNOSIS, uid)
                .addToLabels(Names.NODE, Names.labelValue(spec.node()))
                .build());
        inspection.setSpec(spec);
        if (client.resource(inspection).get() == null) {
            client.resource(inspection).create();
        }
    }

    void delete() {
        client.resources(NodeInspection.class).withLabel(Names.DIAGNOSIS, uid).delete();
    }

    static Optional<PacketSpec.TraceSpec> traceOf(NodeInspection inspection) {
        return Optional.ofNullable(inspection.getSpec().packets()).map(PacketSpec::trace);
    }

    /** By node, the statuses of the trace's inspections, or of the others. */
    static Map<String, NodeInspectionStatus> byNode(List<NodeInspection> all, boolean traces) {
        return all.stream()
                .filter(inspection -> traceOf(inspection).isPresent() == traces)
                .collect(Collectors.toMap(inspection -> inspection.getSpec().node(), NodeInspection::getStatus));
    }

    /** The inspection that sends a trace's packets. It is created last, so a trace has begun once it exists. */
    static Optional<NodeInspection> sender(List<NodeInspection> all) {
        return all.stream()
                .filter(inspection -> traceOf(inspection)
                        .filter(trace ->
                                trace.sender().equals(inspection.getMetadata().getName()))
                        .isPresent())
                .findFirst();
    }
}
