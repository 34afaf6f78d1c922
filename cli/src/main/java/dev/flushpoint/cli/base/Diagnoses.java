package dev.flushpoint.cli.base;

import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.Optional;

/** Reads diagnoses' results. */
public final class Diagnoses {
    private Diagnoses() {}

    /** Puts the whole result in place of the status, if that left something out and the user may read it. */
    public static ServiceDiagnosis withDetail(KubernetesClient client, ServiceDiagnosis diagnosis) {
        try {
            Optional.ofNullable(client.resources(DiagnosisDetail.class)
                            .withName(diagnosis.getMetadata().getUid())
                            .get())
                    .map(DiagnosisDetail::getStatus)
                    .ifPresent(diagnosis::setStatus);
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
        }
        return diagnosis;
    }
}
