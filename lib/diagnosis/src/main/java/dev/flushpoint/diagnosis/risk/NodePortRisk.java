package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.stream.Stream;

/** Warns of nodes on which the Service's NodePorts are closed by kube-proxy's configuration. */
public final class NodePortRisk extends Check {
    private final FindingType nodePortsClosed = warning(
            "NodePortsClosed", "kube-proxy opens no NodePorts on a node, so a load balancer cannot use that node.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.add(
                nodePortsClosed,
                input.proxies().entrySet().stream()
                        .flatMap(node -> Stream.ofNullable(node.getValue().noNodePorts())
                                .map(why -> node.getKey() + " opens no NodePorts, because " + why))
                        .toList(),
                "Unless that is intended, ask an administrator to add the node's subnet to kube-proxy's nodePortAddresses, or to set it to 'primary'.");
    }
}
