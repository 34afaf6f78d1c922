package dev.flushpoint.operator.diagnosis.risk;

import dev.flushpoint.operator.diagnosis.check.Check;
import dev.flushpoint.operator.diagnosis.check.DiagnosisInput;
import dev.flushpoint.operator.diagnosis.check.FindingType;
import java.util.List;
import java.util.stream.Stream;

/** Replicas should not share their fate. */
public final class SpreadRisk implements Check {
    private static final FindingType NODE = FindingType.warning("AllOnOneNode", "Every Ready pod is on one node.");
    private static final FindingType ZONE = FindingType.info("AllInOneZone", "Every endpoint is in one zone.");

    @Override
    public List<FindingType> codes() {
        return List.of(NODE, ZONE);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        List<String> nodes = scene.ready().stream()
                .map(pod -> pod.getSpec().getNodeName())
                .distinct()
                .toList();
        List<String> zones = scene.endpoints()
                .flatMap(endpoint -> Stream.ofNullable(endpoint.getZone()))
                .distinct()
                .toList();
        if (nodes.size() == 1) {
            report.add(
                    NODE,
                    "%s has all %d".formatted(nodes.getFirst(), scene.ready().size()),
                    "Run two or more replicas, with a topologySpreadConstraint on kubernetes.io/hostname.");
        } else if (nodes.size() > 1 && zones.size() == 1) {
            report.add(
                    ZONE,
                    "they are in " + zones.getFirst(),
                    "If the cluster has more zones, add a topologySpreadConstraint on topology.kubernetes.io/zone.");
        }
    }
}
