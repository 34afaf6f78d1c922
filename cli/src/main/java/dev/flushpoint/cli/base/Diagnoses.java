package dev.flushpoint.cli.base;

import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import io.fabric8.kubernetes.client.KubernetesClient;

/** Reads diagnoses' results. */
public final class Diagnoses {
    private Diagnoses() {}

    /** Puts the whole result in place of the status, if that left something out and the user may read it. */
    public static ServiceDiagnosis withDetail(KubernetesClient client, ServiceDiagnosis diagnosis) {
        var detail = client.resources(DiagnosisDetail.class)
                .withName(diagnosis.getMetadata().getUid());
        Reads.ifAllowed(detail::get).map(DiagnosisDetail::getStatus).ifPresent(diagnosis::setStatus);
        return diagnosis;
    }
}
