package dev.flushpoint.e2e.apiserver;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** No agent answers here, so a diagnosis that asks a node stays open for some seconds. */
@Tag("api")
@ExtendWith({SimulatedCluster.class, TestApp.class})
class DiagnosisLimitsTest {
    private static final String SERVICE = "selector: {app: web}, ports: [{port: 80}]";

    private static List<ServiceDiagnosis> diagnoses() {
        return Lab.API
                .resources(ServiceDiagnosis.class)
                .inNamespace(TestApp.NAMESPACE)
                .list()
                .getItems();
    }

    private static String reason(ServiceDiagnosis diagnosis) {
        return Condition.find(diagnosis.getStatus().conditions(), ConditionType.Complete)
                .map(Condition::reason)
                .orElse("");
    }

    @Test
    void aFloodIsRefusedWhileAnotherNamespaceIsAnswered() {
        TestApp.service("web", SERVICE);
        TestApp.apply(IntStream.range(0, 30)
                .mapToObj(
                        "{apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {name: d%d}, spec: {service: web}}"
                                ::formatted)
                .collect(joining("\n---\n")));
        Lab.eventually(() -> assertThat(diagnoses())
                .extracting(DiagnosisLimitsTest::reason)
                .contains("InProgress", "Queued", "TooManyDiagnoses")
                .doesNotContain(""));
        assertThat(diagnoses())
                .filteredOn(each -> reason(each).equals("TooManyDiagnoses"))
                .allSatisfy(each -> assertThat(each.getStatus().summary()).contains("20 diagnoses open", "again"));

        assertThat(Lab.plugin("", "diagnose", "default/absent").output()).contains("ServiceNotFound");
        assertThat(diagnoses()).extracting(DiagnosisLimitsTest::reason).contains("Queued");

        TestApp.clear();
        Lab.eventually(
                () -> assertThat(Lab.API.resources(NodeInspection.class).list().getItems())
                        .isEmpty());
    }

    @Test
    void evictedPodsHideNoBackend() {
        TestApp.service("web", SERVICE);
        Lab.eventually(() -> Lab.kubectl("-n", TestApp.NAMESPACE, "get", "serviceaccount/default")
                .ok());
        IntStream.range(0, 510).parallel().forEach(number -> pod("evicted-" + number, "Failed"));
        pod("live", "Running");
        assertThat(Diagnosis.of("web", "apiOnly: true").findings())
                .extracting(DiagnosisStatus.Found::code)
                .contains("NoPodReady")
                .doesNotContain("SelectorMatchesNoPod");
        Lab.API.pods().inNamespace(TestApp.NAMESPACE).delete();
    }

    private static void pod(String name, String phase) {
        Pod pod = Lab.API
                .resource(new PodBuilder()
                        .withNewMetadata()
                        .withNamespace(TestApp.NAMESPACE)
                        .withName(name)
                        .addToLabels("app", "web")
                        .endMetadata()
                        .withNewSpec()
                        .addNewContainer()
                        .withName("app")
                        .withImage("never-pulled")
                        .endContainer()
                        .endSpec()
                        .build())
                .create();
        pod.getStatus().setPhase(phase);
        Lab.API.resource(pod).updateStatus();
    }

    @Test
    void aSandboxIsKnownByItsHandler() {
        TestApp.service("web", SERVICE);
        Lab.eventually(() -> TestApp.apply("""
                {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: secure}, handler: runsc}
                ---
                {apiVersion: v1, kind: Pod, metadata: {name: client}, spec: {runtimeClassName: secure, containers: [{name: app, image: none}]}}
                """));
        Lab.kubectl(
                        "-n",
                        TestApp.NAMESPACE,
                        "patch",
                        "pod/client",
                        "--subresource=status",
                        "-p",
                        "status: {podIP: 10.0.0.1, podIPs: [{ip: 10.0.0.1}], containerStatuses: [{name: app, containerID: 'lab://c', image: none, imageID: '', ready: true, restartCount: 0, state: {running: {}}}]}")
                .ok();
        assertThat(Diagnosis.of("web", "from: {pod: client}").notChecked())
                .anyMatch(skipped -> skipped.reason().contains("runtime runsc"));
    }
}
