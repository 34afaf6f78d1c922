package dev.flushpoint.operator.diagnosis.risk;

import dev.flushpoint.operator.diagnosis.check.Check;
import dev.flushpoint.operator.diagnosis.check.Code;
import dev.flushpoint.operator.diagnosis.check.Scene;
import java.util.List;
import java.util.stream.Stream;

/** Replicas should not share their fate. */
public final class SpreadRisk implements Check {
    private static final Code NODE = Code.warning("AllOnOneNode", "Every Ready pod is on one node.");
    private static final Code ZONE = Code.info("AllInOneZone", "Every endpoint is in one zone.");

    @Override
    public List<Code> codes() {
        return List.of(NODE, ZONE);
    }

    @Override
    public void run(Scene scene, Report report) {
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
