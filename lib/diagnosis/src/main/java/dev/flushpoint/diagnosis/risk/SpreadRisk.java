package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.List;
import java.util.stream.Stream;

/** Finds Services whose replicas are all on one node or in one zone. */
public final class SpreadRisk extends Check {
    private final FindingType allOnOneNode = warning("AllOnOneNode", "Every Ready pod is on one node.");
    private final FindingType allInOneZone = info("AllInOneZone", "Every endpoint is in one zone.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> nodes = input.readyNodes();
        List<String> zones = input.endpoints()
                .flatMap(endpoint -> Stream.ofNullable(endpoint.getZone()))
                .distinct()
                .toList();
        if (nodes.size() == 1) {
            report.add(
                    allOnOneNode,
                    "Ready pods: %d, all on %s".formatted(input.ready().size(), nodes.getFirst()),
                    "Run two or more replicas, with a topologySpreadConstraint on kubernetes.io/hostname.");
        } else if (nodes.size() > 1 && zones.size() == 1) {
            report.add(
                    allInOneZone,
                    "they are in " + zones.getFirst(),
                    "If the cluster has more zones, add a topologySpreadConstraint on topology.kubernetes.io/zone.");
        }
    }
}
