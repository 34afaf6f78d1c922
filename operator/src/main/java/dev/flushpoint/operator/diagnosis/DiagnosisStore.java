package dev.flushpoint.operator.diagnosis;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisSpecBuilder;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.operator.kube.OutlineStore;
import jakarta.inject.Singleton;
import java.util.Optional;

/** Caches only how far each diagnosis has come, since any namespace's editor can create many, and large ones. */
@Singleton
final class DiagnosisStore extends OutlineStore<ServiceDiagnosis> {
    DiagnosisStore() {
        super(DiagnosisStore::outline);
    }

    private static ServiceDiagnosis outline(ServiceDiagnosis whole) {
        DiagnosisStatus status = whole.getStatus();
        ServiceDiagnosis outline = new ServiceDiagnosis();
        outline.setMetadata(identity(whole).build());
        outline.setSpec(DiagnosisSpecBuilder.builder()
                .ttlAfterFinished(whole.getSpec().ttlAfterFinished())
                .build());
        outline.setStatus(DiagnosisStatus.pending(
                status.observedGeneration(),
                Condition.find(status.conditions(), ConditionType.Complete).stream()
                        .map(each -> new Condition(
                                each.type(),
                                each.status(),
                                each.reason(),
                                "",
                                each.observedGeneration(),
                                each.lastTransitionTime()))
                        .toList(),
                status.nodes()));
        return outline;
    }

    /** @param qualifiedName as NAMESPACE/NAME */
    Optional<String> uidOf(String qualifiedName) {
        return Optional.ofNullable(get(qualifiedName))
                .map(found -> found.getMetadata().getUid());
    }
}
