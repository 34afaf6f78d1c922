package dev.flushpoint.diagnosis.run;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * One Service on a request's way, with its agents' answers. A request through an ingress controller has two: from the
 * client to the controller's Service, and from the controller's pods to the backends.
 *
 * @param unanswered by node, why the node gave no answer
 * @param dispensable the nodes whose missing answer does not make the result Unknown
 */
record Leg(
        ServiceDiagnosis diagnosis,
        DiagnosisInput input,
        Map<String, String> unanswered,
        Set<String> dispensable,
        Gaps gaps) {
    DiagnosisStatus check() {
        return CheckRunner.of(diagnosis, input, unanswered, dispensable, gaps);
    }

    Leg with(UnaryOperator<DiagnosisInput> change) {
        return new Leg(diagnosis, change.apply(input), unanswered, dispensable, gaps);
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
