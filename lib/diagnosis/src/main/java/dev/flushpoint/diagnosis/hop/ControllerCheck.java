package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.input.DiagnosisInput;

/** Checks that the ingress controller's pods reach the backends. */
public final class ControllerCheck extends Check {
    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().throughController();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (input.clients().pods().isEmpty()) {
            String why = requireNonNullElse(input.request().way().problem(), "the ingress controller has no Ready pod");
            boolean served =
                    input.request().worksFromOutside() && input.request().sendsGets();
            report.notChecked(null, why, !served);
        } else if (!new IntendedDrops(input, report).fromPods()) {
            PodConnections connections = new PodConnections(input, report);
            connections.reportUntried();
            if (!connections.reportFailures()) {
                PodConnections.extent(input).ifPresent(report::checked);
            }
        }
    }
}
