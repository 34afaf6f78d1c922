package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.EditDistance;
import java.util.List;

/** Checks that the Service exists. */
public final class ServiceCheck extends Check {
    private final FindingType serviceNotFound =
            error("ServiceNotFound", "There is no Service of that name in the namespace.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (input.found() == null) {
            List<String> near = input.serviceNames().stream()
                    .filter(name -> EditDistance.alike(input.name(), name))
                    .sorted(EditDistance.from(input.name()))
                    .limit(3)
                    .toList();
            report.add(
                    serviceNotFound,
                    "%s has %d Services, and none is named '%s'"
                            .formatted(input.namespace(), input.serviceNames().size(), input.name()),
                    near.isEmpty()
                            ? "Choose one from 'kubectl get services -n %s'.".formatted(input.namespace())
                            : "Did you mean %s?".formatted(String.join(" or ", near)));
        }
    }
}
