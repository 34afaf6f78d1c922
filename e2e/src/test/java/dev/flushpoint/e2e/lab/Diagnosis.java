package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.diagnosis.Severity;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** ServiceDiagnoses in the {@link TestApp}. */
public final class Diagnosis {
    private static final AtomicInteger COUNT = new AtomicInteger();

    private Diagnosis() {}

    /**
     * The result as an administrator sees it.
     *
     * @param more further fields of the spec
     */
    public static DiagnosisStatus of(String service, String... more) {
        ServiceDiagnosis diagnosis = run(service, more);
        DiagnosisDetail detail = Lab.API
                .resources(DiagnosisDetail.class)
                .withName(diagnosis.getMetadata().getUid())
                .get();
        DiagnosisStatus status = detail == null ? diagnosis.getStatus() : detail.getStatus();
        System.out.println(status.summary());
        assertThat(status.notChecked()).noneMatch(skipped -> skipped.reason().contains("failed"));
        return status;
    }

    /** The finished object, as its namespace's readers see it. */
    public static ServiceDiagnosis run(String service, String... more) {
        String name = "test-%d-%d".formatted(ProcessHandle.current().pid(), COUNT.incrementAndGet());
        TestApp.apply(
                "{apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {name: %s}, spec: {service: %s, %s}}"
                        .formatted(name, service, String.join(", ", more)));
        return Lab.API
                .resources(ServiceDiagnosis.class)
                .inNamespace(TestApp.NAMESPACE)
                .withName(name)
                .waitUntilCondition(diagnosis -> diagnosis.getStatus().complete(), 150, TimeUnit.SECONDS);
    }

    /** Checks that there is one Error, and returns it. */
    public static DiagnosisStatus.Found broken(String service, Hop hop, String code, String... more) {
        DiagnosisStatus.Found error = onlyError(of(service, more), code);
        assertThat(error.hop()).isEqualTo(hop);
        return error;
    }

    public static DiagnosisStatus.Found onlyError(DiagnosisStatus status, String code) {
        assertThat(status.findings())
                .filteredOn(found -> found.severity() == Severity.Error)
                .extracting(DiagnosisStatus.Found::code)
                .as(status.toString())
                .containsExactly(code);
        DiagnosisStatus.Found error = status.findings().stream()
                .filter(found -> found.code().equals(code))
                .findFirst()
                .orElseThrow();
        assertThat(status.firstBrokenHop()).isEqualTo(error.hop());
        return error;
    }

    /** Checks that the Service was seen to work. */
    public static DiagnosisStatus green(String service, String... more) {
        DiagnosisStatus status = of(service, more);
        assertThat(Condition.holds(status.conditions(), ConditionType.Ready))
                .as(status.toString())
                .isTrue();
        return status;
    }

    public static DiagnosisStatus healthy(String service, String... more) {
        DiagnosisStatus status = of(service, more);
        assertThat(status.firstBrokenHop()).as(status.summary()).isNull();
        return status;
    }
}
