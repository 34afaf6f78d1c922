package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Probe;
import java.util.ArrayList;
import java.util.List;

/** Finds liveness probes that restart an overloaded pod as soon as it turns unready. */
public final class LivenessRisk extends Check {
    private final FindingType eagerLiveness = warning(
            "EagerLiveness",
            "The liveness probe gives up as soon as the readiness probe does, so overload becomes restarts.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> evidence = new ArrayList<>();
        for (Pod pod : input.templates()) {
            for (Container container : pod.getSpec().getContainers()) {
                Probe live = container.getLivenessProbe();
                Probe ready = container.getReadinessProbe();
                if (live != null && ready != null && secondsToFail(live) <= secondsToFail(ready)) {
                    String subject = container.getName() + " in " + DiagnosisInput.nameOf(pod);
                    evidence.add("%s is killed after %ds, and unready after %ds"
                            .formatted(subject, secondsToFail(live), secondsToFail(ready)));
                }
            }
        }
        report.add(
                eagerLiveness,
                evidence,
                "Raise the liveness probe's failureThreshold to several times the readiness probe's.");
    }

    private static int secondsToFail(Probe probe) {
        return probe.getPeriodSeconds() * probe.getFailureThreshold();
    }
}
