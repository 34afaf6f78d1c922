package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * One Service on a request's way, with its agents' answers. A request through an ingress controller has two: from the
 * client to the controller's Service, and from the controller's pods to the backends.
 */
record Leg(ServiceDiagnosis diagnosis, DiagnosisInput input, Gaps gaps) {
    DiagnosisStatus check() {
        return CheckRunner.of(diagnosis, input, gaps);
    }

    Leg with(UnaryOperator<DiagnosisInput> change) {
        return new Leg(diagnosis, change.apply(input), gaps);
    }

    Leg behind(Optional<Leg> controller) {
        return controller
                .map(Leg::check)
                .map(status -> with(own -> own.behind(status)))
                .orElse(this);
    }

    TracePlanner traces() {
        return new TracePlanner(input, diagnosis.getMetadata().getUid());
    }
}
