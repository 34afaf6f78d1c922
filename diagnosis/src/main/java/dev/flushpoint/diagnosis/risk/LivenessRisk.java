package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.DiagnosisInput;
import dev.flushpoint.diagnosis.check.FindingType;
import io.fabric8.kubernetes.api.model.Probe;

/** Finds liveness probes that restart an overloaded pod as soon as it turns unready. */
public final class LivenessRisk extends Check {
    private static final FindingType EAGER = FindingType.warning(
            "EagerLiveness",
            "The liveness probe gives up as soon as the readiness probe does, so overload becomes restarts.");

    public LivenessRisk() {
        super(Source.Api, EAGER);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.add(
                EAGER,
                input.templates().stream()
                        .flatMap(pod -> pod.getSpec().getContainers().stream()
                                .filter(container -> container.getLivenessProbe() != null
                                        && container.getReadinessProbe() != null
                                        && secondsToFail(container.getLivenessProbe())
                                                <= secondsToFail(container.getReadinessProbe()))
                                .map(container -> "%s in %s is killed after %ds, and unready after %ds"
                                        .formatted(
                                                container.getName(),
                                                DiagnosisInput.nameOf(pod),
                                                secondsToFail(container.getLivenessProbe()),
                                                secondsToFail(container.getReadinessProbe()))))
                        .toList(),
                "Raise the liveness probe's failureThreshold to several times the readiness probe's.");
    }

    private static int secondsToFail(Probe probe) {
        return probe.getPeriodSeconds() * probe.getFailureThreshold();
    }
}
