package dev.flushpoint.operator.diagnosis.risk;

import dev.flushpoint.operator.diagnosis.check.Check;
import dev.flushpoint.operator.diagnosis.check.DiagnosisInput;
import dev.flushpoint.operator.diagnosis.check.FindingType;
import io.fabric8.kubernetes.api.model.Probe;
import java.util.List;

/** Under load, a pod should leave the Service well before it is killed. */
public final class LivenessRisk implements Check {
    private static final FindingType EAGER = FindingType.warning(
            "EagerLiveness",
            "The liveness probe gives up as soon as the readiness probe does, so overload becomes restarts.");

    @Override
    public List<FindingType> codes() {
        return List.of(EAGER);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        report.add(
                EAGER,
                scene.templates().stream()
                        .flatMap(pod -> pod.getSpec().getContainers().stream()
                                .filter(container -> container.getLivenessProbe() != null
                                        && container.getReadinessProbe() != null
                                        && patience(container.getLivenessProbe())
                                                <= patience(container.getReadinessProbe()))
                                .map(container -> "%s in %s is killed after %ds, and unready after %ds"
                                        .formatted(
                                                container.getName(),
                                                DiagnosisInput.nameOf(pod),
                                                patience(container.getLivenessProbe()),
                                                patience(container.getReadinessProbe()))))
                        .toList(),
                "Raise the liveness probe's failureThreshold to several times the readiness probe's.");
    }

    private static int patience(Probe probe) {
        return probe.getPeriodSeconds() * probe.getFailureThreshold();
    }
}
