package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;

/** Reports the trade-off of the Service's externalTrafficPolicy. */
public final class TrafficPolicyRisk extends Check {
    private static final FindingType LOCAL = FindingType.info(
            "ExternalTrafficLocal", "Outside traffic keeps its source address, and is dropped by nodes without a pod.");
    private static final FindingType CLUSTER = FindingType.info(
            "ExternalTrafficCluster",
            "Outside traffic works through every node, but loses its source address and may take an extra hop.");

    public TrafficPolicyRisk() {
        super(Source.Api, LOCAL, CLUSTER);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        String policy = input.spec().getExternalTrafficPolicy();
        if ("Local".equals(policy)) {
            report.add(
                    LOCAL,
                    "externalTrafficPolicy is Local, and " + input.readyNodes().size() + " nodes have a Ready pod",
                    "Make the load balancer use the health check port, and spread the pods evenly: each node gets the same share.");
        } else if (policy != null) {
            String remedy = "Use Local if the application needs the client's address.";
            report.add(CLUSTER, "externalTrafficPolicy is Cluster", remedy);
        }
    }
}
