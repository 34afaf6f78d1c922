package dev.flushpoint.operator.diagnosis;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.operator.kube.CachesOutlines;
import dev.flushpoint.operator.kube.OutlineStore;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import jakarta.inject.Singleton;
import java.util.Optional;

/** Deletes a DiagnosisDetail whose diagnosis was deleted while no operator ran. */
@Singleton
@ControllerConfiguration(name = "diagnosis-detail")
public record DetailReconciler(KubernetesClient client, DiagnosisStore diagnoses)
        implements Reconciler<DiagnosisDetail>, CachesOutlines<DiagnosisDetail> {

    @Override
    public OutlineStore<DiagnosisDetail> store() {
        return new OutlineStore<>(whole -> {
            DiagnosisDetail outline = new DiagnosisDetail();
            outline.setMetadata(OutlineStore.identity(whole)
                    .addToAnnotations(Names.DIAGNOSIS, diagnosisOf(whole))
                    .build());
            return outline;
        });
    }

    private static String diagnosisOf(DiagnosisDetail detail) {
        return detail.getMetadata().getAnnotations().getOrDefault(Names.DIAGNOSIS, "");
    }

    @Override
    public UpdateControl<DiagnosisDetail> reconcile(DiagnosisDetail detail, Context<DiagnosisDetail> context) {
        Optional<String> uid = Optional.of(detail.getMetadata().getName());
        String diagnosis = diagnosisOf(detail);
        // The cache of diagnoses may not have been filled yet.
        if (!context.isPrimaryResourceDeleted()
                && !diagnoses.uidOf(diagnosis).equals(uid)
                && !storedUid(diagnosis).equals(uid)) {
            client.resource(detail).delete();
        }
        return UpdateControl.noUpdate();
    }

    private Optional<String> storedUid(String qualifiedName) {
        String[] parts = qualifiedName.split("/", 2);
        return Optional.of(parts)
                .filter(_ -> parts.length == 2)
                .map(_ -> client.resources(ServiceDiagnosis.class)
                        .inNamespace(parts[0])
                        .withName(parts[1])
                        .get())
                .map(found -> found.getMetadata().getUid());
    }
}
