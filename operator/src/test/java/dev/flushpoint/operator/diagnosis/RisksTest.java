package dev.flushpoint.operator.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.Answers;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.diagnosis.check.Scene;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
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

    private static final String SOUND = "lifecycle: {preStop: {sleep: {seconds: 5}}}";

    private static List<String> codes(String container, int desiredHealthy) {
        return codes(scene(container, desiredHealthy, "", List.of(), Map.of()));
    }

    private static Scene scene(
            String container,
            int desiredHealthy,
            String endpoint,
            List<NetworkPolicy> policies,
            Map<String, Answers> answers) {
        Service service = YAML.unmarshal("metadata: {name: web}\nspec: {selector: {app: web}}", Service.class);
        PodDisruptionBudget budget = YAML.unmarshal(
                "metadata: {name: web}\nspec: {selector: {}}\nstatus: {expectedPods: 2, desiredHealthy: %d}"
                        .formatted(desiredHealthy),
                PodDisruptionBudget.class);
        EndpointSlice slice =
                YAML.unmarshal("endpoints: [{addresses: [10.0.0.1], %s}]".formatted(endpoint), EndpointSlice.class);
        return new Scene(
                "shop",
                "web",
                service,
                List.of(),
                List.of(pod("a", "one", container), pod("b", "two", container)),
                List.of(slice),
                _ -> List.of(),
                List.of(budget),
                policies,
                List.of(),
                List.of(),
                new TreeMap<>(answers),
                Map.of(),
                Runs.NOW);
    }

    private static DiagnosisStatus walk(Scene scene) {
        ServiceDiagnosis diagnosis = new ServiceDiagnosis();
        diagnosis.getMetadata().setGeneration(1L);
        return Walk.of(diagnosis, scene, Map.of());
    }

    private static List<String> codes(Scene scene) {
        DiagnosisStatus status = walk(scene);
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
        assertThat(codes(container.replace("HOOK", SOUND), 1)).containsExactly(code);
    }

    @Test
    void aSoundWorkloadHasNoneUntilItsBudgetBlocksDrains() {
        String sound = SOUND + ", env: [{name: DB, value: 10.0.0.12}]";
        assertThat(codes(sound, 1)).isEmpty();
        assertThat(codes(sound, 2)).containsExactly("BudgetBlocksDrains");
    }

    @Test
    void twoNodesInOneZoneShareTheirFate() {
        assertThat(codes(scene(SOUND, 1, "zone: east", List.of(), Map.of()))).containsExactly("AllInOneZone");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "podSelector: {}, policyTypes: [Ingress] | NetworkPolicyAdmitsNobody",
                "podSelector: {}, policyTypes: [Ingress], ingress: [{}] | NetworkPolicySelectsBackends",
                "podSelector: {}, policyTypes: [Egress] | ''",
                "podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress] | ''"
            })
    void onlyAPolicyOnTheBackendsIngressCounts(String spec, String code) {
        NetworkPolicy policy =
                YAML.unmarshal("metadata: {name: guard}\nspec: {%s}".formatted(spec), NetworkPolicy.class);
        assertThat(String.join(",", codes(scene(SOUND, 1, "", List.of(policy), Map.of()))))
                .isEqualTo(code);
    }

    @ParameterizedTest
    @CsvSource({"5000, false", "5001, true"})
    void aFullSyncOfOverFiveSecondsIsSlow(long millis, boolean slow) {
        Answers answers = YAML.unmarshal(
                "phase: Completed\nproxy: {info: {mode: nftables, version: 1.34.3}, fullSyncMillis: %d, differences: [], paths: []}"
                        .formatted(millis),
                Answers.class);
        assertThat(walk(scene(SOUND, 1, "", List.of(), Map.of("one", answers))).findings().stream()
                        .anyMatch(found -> found.code().equals("SlowSyncs")))
                .isEqualTo(slow);
    }
}
