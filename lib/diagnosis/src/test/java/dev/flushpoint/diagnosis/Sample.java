package dev.flushpoint.diagnosis;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.GatewayInput;
import dev.flushpoint.diagnosis.input.TenantView;
import dev.flushpoint.diagnosis.input.TraceInput;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A healthy Service with two pods, as the API and the agents show it. A test replaces parts of the YAML in sample.yaml.
 */
final class Sample {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private String text;

    private Sample(String... files) {
        text = Stream.of(files).map(Sample::read).collect(joining());
    }

    private static String read(String file) {
        try {
            return Files.readString(Path.of("src/test/resources", file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** @param edits each as {@code old => new}, separated by {@code &&} */
    static Sample with(String edits) {
        return new Sample("sample.yaml", "sample-from-node.yaml").edit(edits);
    }

    /**
     * The same Service, diagnosed from a pod on node "three". The edit TRACE makes the ClusterIP time out, and adds a
     * trace. A field {@code at} only marks a place for an edit.
     */
    static Sample fromPod(String edits) {
        String traced = edits.replace("TRACE", "#traced\t => && :80\", result: Answered => :80\", result: TimedOut");
        Sample sample = new Sample("sample.yaml", "sample-from-pod.yaml").edit(traced);
        sample.text = sample.text.replaceAll(", at: \\w+-\\w+", "");
        return sample;
    }

    private Sample edit(String edits) {
        for (String edit : edits.isEmpty() ? new String[0] : edits.split(" && ")) {
            String[] sides = edit.split(" =>", 2);
            assertThat(text).contains(sides[0]);
            text = text.replace(sides[0], sides[1].strip().translateEscapes());
        }
        return this;
    }

    DiagnosisStatus diagnose() {
        return diagnose(true, Map.of());
    }

    DiagnosisStatus diagnoseForTenants() {
        return CheckRunner.of(
                one("diagnosis", ServiceDiagnosis.class), TenantView.of(input(true)), Map.of(), Set.of(), Gaps.NONE);
    }

    /** @param silent by node, why it did not answer */
    DiagnosisStatus diagnose(boolean answered, Map<String, String> silent, String... dispensable) {
        return CheckRunner.of(
                one("diagnosis", ServiceDiagnosis.class), input(answered), silent, Set.of(dispensable), Gaps.NONE);
    }

    DiagnosisInput input(boolean answered) {
        String name = one("diagnosis", ServiceDiagnosis.class).getSpec().service();
        Pod client = one("client", Pod.class);
        List<NetworkPolicy> policies = all("policies", NetworkPolicy.class);
        ClientInput clients = new ClientInput(
                client == null ? null : "shop/c",
                client,
                null,
                Map.of(
                        "shop",
                        new NamespaceInput(Map.of(), policies),
                        "kube-system",
                        new NamespaceInput(Map.of(), all("dnsPolicies", NetworkPolicy.class))),
                new ServiceRef("kube-system", "kube-dns", null),
                one("dnsService", Service.class),
                all("dnsPods", Pod.class),
                "cluster.local",
                all("otherPolicyKinds", String.class));
        TraceInput trace = new TraceInput(
                one("sender", NodeInspectionSpec.class),
                byName("traces", NodeInspectionStatus.class),
                !text.contains("trace: false"));
        return new DiagnosisInput(
                "shop",
                name,
                name.equals("web") ? one("service", Service.class) : null,
                List.of("web"),
                all("pods", Pod.class),
                all("slices", EndpointSlice.class),
                Map.of(),
                all("budgets", PodDisruptionBudget.class),
                all("ingresses", Ingress.class),
                all("ingressClasses", IngressClass.class),
                answered ? byName("answers", NodeInspectionStatus.class) : new TreeMap<>(),
                Map.of(),
                clients,
                new GatewayInput(
                        all("routes", JsonNode.class),
                        byName("gateways", String.class),
                        all("gatewayClasses", String.class)),
                trace,
                byName("experiments", String.class),
                Instant.parse("2026-01-01T00:00:00Z"));
    }

    private JsonNode part(String key) {
        return YAML.unmarshal(text, JsonNode.class).path(key);
    }

    private <T> T one(String key, Class<T> type) {
        return part(key).isMissingNode() ? null : YAML.convertValue(part(key), type);
    }

    private <T> List<T> all(String key, Class<T> type) {
        return part(key)
                .valueStream()
                .map(each -> YAML.convertValue(each, type))
                .toList();
    }

    private <T> SortedMap<String, T> byName(String key, Class<T> type) {
        SortedMap<String, T> values = new TreeMap<>();
        part(key).properties().forEach(each -> values.put(each.getKey(), YAML.convertValue(each.getValue(), type)));
        return values;
    }
}
