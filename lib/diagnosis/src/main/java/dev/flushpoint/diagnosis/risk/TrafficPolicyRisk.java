package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;

/** Reports the trade-off of the Service's externalTrafficPolicy. */
public final class TrafficPolicyRisk extends Check {
    private final FindingType externalTrafficLocal = info(
            "ExternalTrafficLocal", "Outside traffic keeps its source address, and is dropped by nodes without a pod.");
    private final FindingType externalTrafficCluster = info(
            "ExternalTrafficCluster",
            "Outside traffic works through every node, but loses its source address and may take an extra hop.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        String policy = input.spec().getExternalTrafficPolicy();
        if ("Local".equals(policy)) {
            report.add(
                    externalTrafficLocal,
                    "externalTrafficPolicy is Local, and " + input.readyNodes().size() + " nodes have a Ready pod",
                    "Make the load balancer use the health check port, and spread the pods evenly: each node gets the same share.");
        } else if (policy != null) {
            String remedy = "Use Local if the application needs the client's address.";
            report.add(externalTrafficCluster, "externalTrafficPolicy is Cluster", remedy);
        }
    }
}
