package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import java.util.Set;

/** Checks that the EndpointSlices hold an endpoint that kube-proxy would use. */
public final class EndpointsCheck extends Check {
    private static final FindingType NONE =
            FindingType.error("NoReadyEndpoints", "The Service's EndpointSlices hold no ready endpoint.");

    public EndpointsCheck() {
        super(Hop.Endpoints, Set.of(Hop.Readiness), Source.Api, NONE);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (!input.external() && input.endpoints().noneMatch(DiagnosisInput::isReady)) {
            long serving = input.endpoints()
                    .map(Endpoint::getConditions)
                    .filter(conditions -> Boolean.TRUE.equals(conditions.getServing()))
                    .count();
            report.add(
                    NONE.unless(serving > 0),
                    "%d EndpointSlices hold %d endpoints, of which %d terminate and still serve"
                            .formatted(input.slices().size(), input.endpoints().count(), serving),
                    input.selects()
                            ? "The pods are Ready, so the EndpointSlice controller is behind, or they lack an address in the Service's family."
                            : "Without a selector, write an EndpointSlice labelled kubernetes.io/service-name=%s."
                                    .formatted(input.name()));
        }
    }
}
