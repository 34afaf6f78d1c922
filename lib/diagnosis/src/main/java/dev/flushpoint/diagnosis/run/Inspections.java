package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Collectors;

/**
 * One diagnosis's NodeInspections: first one for each node that is asked about each Service on the way, and then those
 * of its trace.
 */
public interface Inspections {
    List<NodeInspection> list();

    /** Creates them in order. The agents' time to answer counts from when this returns. */
    void create(SequencedMap<String, NodeInspectionSpec> byName);

    static Optional<PacketSpec.TraceSpec> traceOf(NodeInspection inspection) {
        return Optional.ofNullable(inspection.getSpec().packets()).map(PacketSpec::trace);
    }

    /** By node, the statuses of the trace's inspections, or of the others. */
    static Map<String, NodeInspectionStatus> byNode(List<NodeInspection> all, boolean traces) {
        return all.stream()
                .filter(inspection -> traceOf(inspection).isPresent() == traces)
                .collect(Collectors.toMap(
                        inspection -> inspection.getSpec().node(), NodeInspection::getStatus, (first, _) -> first));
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
