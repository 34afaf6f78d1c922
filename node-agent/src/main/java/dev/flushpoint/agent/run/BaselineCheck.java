package dev.flushpoint.agent.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import java.util.Comparator;
import java.util.List;

/** Decides whether the paths are healthy enough for a failure during the fault to mean something. */
final class BaselineCheck {
    private BaselineCheck() {}

    /** @throws Refusal if any attempt on any path has failed */
    static void check(List<ProbeResult> results, String service) {
        // Report the control probe first, because its failure explains the other failures.
        results.stream()
                .filter(result -> result.failures() > 0)
                .min(Comparator.comparing(result -> result.to() != ProbeResult.To.Backend))
                .ifPresent(result -> {
                    throw new Refusal(
                            Reason.BaselineUnhealthy,
                            "%s was unhealthy before the fault: %d of %d probes from %s failed. %s"
                                    .formatted(
                                            service, result.failures(), result.sent(), result.path(), advice(result)));
                });
    }

    private static String advice(ProbeResult result) {
        if (result.httpErrors() > 0) {
            return "The status was not 2xx or 3xx: check spec.probes.httpPath.";
        }
        if (result.wrongResponder() > 0) {
            return "The answer was not HTTP, or did not come through kube-proxy's rules: check spec.probes.httpPath, and whether an eBPF data plane serves ClusterIPs here.";
        }
        if (result.timeouts() > 0) {
            return "They timed out: check for a NetworkPolicy that blocks this path, or raise spec.probes.timeout.";
        }
        return "They were refused or reset: check that the backends listen on the Service's targetPort.";
    }
}
