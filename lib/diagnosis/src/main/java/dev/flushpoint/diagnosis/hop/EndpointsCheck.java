package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;

/** Checks that the EndpointSlices hold an endpoint that kube-proxy would use. */
public final class EndpointsCheck extends Check {
    private final FindingType noReadyEndpoints =
            error("NoReadyEndpoints", "The Service's EndpointSlices hold no ready endpoint.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.found() == null || !input.external();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.checked("%d of %d endpoints are ready"
                .formatted(
                        input.endpoints().filter(DiagnosisInput::isReady).count(),
                        input.endpoints().count()));
        if (input.endpoints().noneMatch(DiagnosisInput::isReady)) {
            long serving = input.endpoints()
                    .map(Endpoint::getConditions)
                    .filter(conditions -> Boolean.TRUE.equals(conditions.getServing()))
                    .count();
            report.add(
                    noReadyEndpoints.unless(serving > 0),
                    "%d EndpointSlices hold %d endpoints, of which %d terminate and still serve"
                            .formatted(input.slices().size(), input.endpoints().count(), serving),
                    input.selects()
                            ? "The pods are Ready, so the EndpointSlice controller is behind, or they lack an address in the Service's family."
                            : "Without a selector, write an EndpointSlice labelled kubernetes.io/service-name=%s."
                                    .formatted(input.name()));
        }
    }
}
