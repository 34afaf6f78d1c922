package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.TenantView;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import java.util.Optional;

/**
 * One Service on a request's way, with its agents' answers. A request through an ingress controller has two: from the
 * client to the controller's Service, and from the controller's pods to the backends.
 *
 * @param controller the leg before this one, whose result the input holds
 */
record Leg(ServiceDiagnosis diagnosis, DiagnosisInput input, Gaps gaps, Optional<Leg> controller) {
    DiagnosisStatus check() {
        return CheckRunner.of(diagnosis, input, gaps);
    }

    DiagnosisStatus checkForTenants() {
        return CheckRunner.of(diagnosis, TenantView.of(input), gaps);
    }

    TracePlanner traces() {
        return new TracePlanner(input, diagnosis.getMetadata().getUid());
    }
}
