package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.List;
import java.util.stream.Stream;

/** Finds Services whose replicas are all on one node or in one zone. */
public final class SpreadRisk extends Check {
    private static final FindingType NODE = FindingType.warning("AllOnOneNode", "Every Ready pod is on one node.");
    private static final FindingType ZONE = FindingType.info("AllInOneZone", "Every endpoint is in one zone.");

    public SpreadRisk() {
        super(Source.Api, NODE, ZONE);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> nodes = input.readyNodes();
        List<String> zones = input.endpoints()
                .flatMap(endpoint -> Stream.ofNullable(endpoint.getZone()))
                .distinct()
                .toList();
        if (nodes.size() == 1) {
            report.add(
                    NODE,
                    "Ready pods: %d, all on %s".formatted(input.ready().size(), nodes.getFirst()),
                    "Run two or more replicas, with a topologySpreadConstraint on kubernetes.io/hostname.");
        } else if (nodes.size() > 1 && zones.size() == 1) {
            report.add(
                    ZONE,
                    "they are in " + zones.getFirst(),
                    "If the cluster has more zones, add a topologySpreadConstraint on topology.kubernetes.io/zone.");
        }
    }
}
