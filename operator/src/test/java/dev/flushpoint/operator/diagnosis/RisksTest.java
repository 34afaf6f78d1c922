package dev.flushpoint.operator.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.diagnosis.check.Scene;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RisksTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static Pod pod(String name, String node, String container) {
        return YAML.unmarshal("""
            metadata: {name: %s, labels: {app: web}}
            spec: {nodeName: %s, terminationGracePeriodSeconds: 30, containers: [{name: app, %s}]}
            status: {phase: Running, conditions: [{type: Ready, status: "True"}], podIPs: [{ip: 10.0.0.1}]}
            """.formatted(name, node, container), Pod.class);
    }

    private static List<String> codes(String container, int desiredHealthy) {
        Service service = YAML.unmarshal("metadata: {name: web}\nspec: {selector: {app: web}}", Service.class);
        PodDisruptionBudget budget = YAML.unmarshal(
                "metadata: {name: web}\nspec: {selector: {}}\nstatus: {expectedPods: 2, desiredHealthy: %d}"
                        .formatted(desiredHealthy),
                PodDisruptionBudget.class);
        EndpointSlice slice = YAML.unmarshal("endpoints: [{addresses: [10.0.0.1]}]", EndpointSlice.class);
        ServiceDiagnosis diagnosis = new ServiceDiagnosis();
        diagnosis.getMetadata().setGeneration(1L);
        DiagnosisStatus status = Walk.of(
                diagnosis,
                new Scene(
                        "shop",
                        "web",
                        service,
                        List.of(),
                        List.of(pod("a", "one", container), pod("b", "two", container)),
                        List.of(slice),
                        _ -> List.of(),
                        List.of(budget),
                        List.of(),
                        List.of(),
                        List.of(),
                        new TreeMap<>(),
                        Map.of(),
                        Runs.NOW),
                Map.of());
        assertThat(status.notChecked())
                .isNotEmpty()
                .allMatch(skipped -> skipped.reason().equals("no node answered"));
        return status.findings().stream().map(DiagnosisStatus.Found::code).toList();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "lifecycle: {preStop: {exec: {command: [sh, -c, sleep 30]}}} | GracePeriodTooShort",
                "HOOK, livenessProbe: {periodSeconds: 5, failureThreshold: 3}, readinessProbe: {periodSeconds: 5, failureThreshold: 3} | EagerLiveness",
                "HOOK, env: [{name: DB, value: \"jdbc://10.0.0.1:5432\"}] | PodAddressInEnv",
                "HOOK, args: [-Dsun.net.inetaddr.ttl=-1] | JvmCachesDnsForever",
                "image: app | NoPreStop"
            })
    void eachRiskIsFoundAlone(String container, String code) {
        assertThat(codes(container.replace("HOOK", "lifecycle: {preStop: {sleep: {seconds: 5}}}"), 1))
                .containsExactly(code);
    }

    @Test
    void aSoundWorkloadHasNoneUntilItsBudgetBlocksDrains() {
        String sound = "lifecycle: {preStop: {sleep: {seconds: 5}}}, env: [{name: DB, value: 10.0.0.12}]";
        assertThat(codes(sound, 1)).isEmpty();
        assertThat(codes(sound, 2)).containsExactly("BudgetBlocksDrains");
    }
}
