package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A healthy Service with two pods, as the API and the agent on node "one" show it. A test replaces parts of its YAML.
 */
final class Sample {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();
    private static final String POD = """
            metadata: {name: %s, labels: {app: web}}
            spec:
              nodeName: %s
              terminationGracePeriodSeconds: 30
              containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 5}}}}]
            status: {message: pod %1$s, conditions: [{type: Ready, status: "True"}], phase: Running, startTime: "2025-01-01T00:00:00Z", podIPs: [{ip: 10.0.0.1}]}
            """;

    private String text = String.join(
            "---\n",
            "metadata: {name: diagnosis, generation: 1, annotations: {}}\nspec: {service: web, apiOnly: false}\n",
            "metadata: {name: web}\nspec: {selector: {app: web}, clusterIP: 10.96.0.9, ports: [{port: 80, targetPort: 8080, protocol: TCP}]}\n",
            POD.formatted("a", "one"),
            POD.formatted("b", "two"),
            "endpoints: [{addresses: [10.0.0.1], conditions: {ready: true}}]\n",
            "metadata: {name: web}\nspec: {selector: {}}\nstatus: {expectedPods: 2, desiredHealthy: 1}\n",
            "metadata: {name: guard}\nspec: {podSelector: {}, policyTypes: [Egress]}\n",
            "metadata: {name: shop}\nspec: {ingressClassName: nginx, defaultBackend: {service: {name: web, port: {number: 80}}}}\n",
            """
            phase: Completed
            conntrack: {entries: 10, limit: 100, usePercent: 10, dropsPerMinute: 0}
            proxy: {info: {mode: nftables, version: 1.34.3}, fullSyncMillis: 5000, differences: [], paths: []}
            listening: [{target: {pod: a, address: 10.0.0.1, port: 8080, protocol: TCP}, addresses: [0.0.0.0], otherPorts: [9090]}]
            attempts:
            - {to: Backend, pod: a, address: "10.0.0.1:8080", outcome: Connected}
            - {to: ClusterIP, address: "10.96.0.9:80", outcome: Connected}
            lookup: {reply: Found, records: []}
            """);

    /** @param edits each as {@code old => new}, separated by {@code &&} */
    static Sample with(String edits) {
        Sample sample = new Sample();
        for (String edit : edits.isEmpty() ? new String[0] : edits.split(" && ")) {
            String[] sides = edit.split(" =>", 2);
            assertThat(sample.text).contains(sides[0]);
            sample.text = sample.text.replace(sides[0], sides[1].strip());
        }
        return sample;
    }

    DiagnosisStatus diagnose() {
        return diagnose(true, Map.of());
    }

    /** @param silent by node, why it did not answer */
    DiagnosisStatus diagnose(boolean oneAnswers, Map<String, String> silent, String... dispensable) {
        return CheckRunner.of(
                YAML.unmarshal(text.split("---\n")[0], ServiceDiagnosis.class),
                input(oneAnswers),
                silent,
                Set.of(dispensable));
    }

    DiagnosisInput input(boolean oneAnswers) {
        String[] parts = text.split("---\n");
        String name = YAML.unmarshal(parts[0], ServiceDiagnosis.class).getSpec().service();
        return new DiagnosisInput(
                "shop",
                name,
                name.equals("web") ? YAML.unmarshal(parts[1], Service.class) : null,
                List.of("web"),
                List.of(YAML.unmarshal(parts[2], Pod.class), YAML.unmarshal(parts[3], Pod.class)),
                List.of(YAML.unmarshal(parts[4], EndpointSlice.class)),
                Map.of(),
                List.of(YAML.unmarshal(parts[5], PodDisruptionBudget.class)),
                List.of(YAML.unmarshal(parts[6], NetworkPolicy.class)),
                List.of(YAML.unmarshal(parts[7], Ingress.class)),
                List.of(YAML.unmarshal("metadata: {name: nginx}", IngressClass.class)),
                new TreeMap<>(
                        oneAnswers ? Map.of("one", YAML.unmarshal(parts[8], NodeInspectionStatus.class)) : Map.of()),
                Map.of(),
                Instant.parse("2026-01-01T00:00:00Z"));
    }
}
