package dev.flushpoint.diagnosis;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.TenantView;
import dev.flushpoint.diagnosis.input.TraceInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.route.RouteInput;
import dev.flushpoint.diagnosis.route.RouteRules;
import dev.flushpoint.diagnosis.route.Routing;
import io.fabric8.kubernetes.api.model.IntOrString;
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
import java.time.Duration;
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

    private static final String NEXT_FILE = "# The next file replaces the parts that it has too.\n";

    private String text;

    private Sample(String... files) {
        text = Stream.of(files).map(Sample::read).collect(joining(NEXT_FILE));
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

    /** The same Service behind a balancer, or behind an ingress controller, with requests from the plugin's machine. */
    static Sample of(String file, String edits) {
        return new Sample("sample.yaml", file).edit(edits);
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
        return check(TenantView.of(input(true)), Map.of(), Set.of());
    }

    /** @param silent by node, why it did not answer */
    DiagnosisStatus diagnose(boolean answered, Map<String, String> silent, String... dispensable) {
        return check(input(answered), silent, Set.of(dispensable));
    }

    private DiagnosisStatus check(DiagnosisInput input, Map<String, String> silent, Set<String> dispensable) {
        Gaps gaps = new Gaps(
                "no node was asked: spec.nodes matches none, or no agent is Ready", Map.of(), silent, dispensable);
        return CheckRunner.of(one("diagnosis", ServiceDiagnosis.class), input, gaps);
    }

    DiagnosisInput input(boolean answered) {
        DiagnosisSpec spec = one("diagnosis", ServiceDiagnosis.class).getSpec();
        String name = spec.service();
        Pod client = one("client", Pod.class);
        RouteInput routes = new RouteInput(
                all("ingresses", Ingress.class),
                all("ingressClasses", IngressClass.class),
                all("routes", JsonNode.class),
                byName("gateways", JsonNode.class),
                all("gatewayClasses", JsonNode.class),
                all("grants", JsonNode.class),
                false);
        Way way = way(name, routes);
        Request.Origin origin = way.routing() != null
                ? Request.Origin.Controller
                : client != null
                        ? Request.Origin.Pod
                        : way.entersFromOutside() ? Request.Origin.Outside : Request.Origin.Cluster;
        SortedMap<String, List<String>> nodes = new TreeMap<>();
        byName("nodes", String.class).forEach((node, address) -> nodes.put(node, List.of(address)));
        Request request = new Request(
                way,
                origin,
                one("outside", OutsideView.class),
                nodes,
                one("controller", DiagnosisStatus.class),
                Durations.parseOr(spec.duration(), Duration.ZERO));
        List<NetworkPolicy> policies = all("policies", NetworkPolicy.class);
        ClientInput clients = new ClientInput(
                client == null ? null : DiagnosisInput.qualifiedNameOf(client),
                Stream.ofNullable(client).toList(),
                null,
                Map.of(
                        "ingress",
                        new NamespaceInput(Map.of(), List.of()),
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
                way.service() == null ? "" : way.service().name(),
                way.service() != null && way.service().name().equals("web") ? one("service", Service.class) : null,
                List.of("web"),
                all("pods", Pod.class),
                all("slices", EndpointSlice.class),
                Map.of(),
                all("budgets", PodDisruptionBudget.class),
                request,
                answered ? byName("answers", NodeInspectionStatus.class) : new TreeMap<>(),
                Map.of(),
                clients,
                way.routing() == null ? routes : way.routing().api(),
                trace,
                byName("experiments", String.class),
                Instant.parse("2026-01-01T00:00:00Z"));
    }

    private Way way(String name, RouteInput routes) {
        JsonNode asked = part("request");
        if (asked.isMissingNode()) {
            return Way.direct(Target.ofService(name, null), new ServiceRef("shop", name, null), null, null);
        }
        Target target = Target.parse(asked.path("target").asText(), null);
        if (asked.has("to")) {
            return Way.direct(
                    target,
                    new ServiceRef(
                            "shop", name, new IntOrString(asked.path("port").asInt(80))),
                    PodProbe.Destination.valueOf(asked.path("to").asText()),
                    asked.path("place").textValue());
        }
        Routing routing = Routing.of(target, List.of(), new RouteRules(routes).all(), routes);
        Way entry = Way.direct(
                target, new ServiceRef("ingress", "secret-edge", null), PodProbe.Destination.LoadBalancer, null);
        return new Way(
                target,
                routing.selected() == null
                        ? null
                        : routing.selected().services().getFirst(),
                PodProbe.Destination.Backend,
                null,
                routing,
                entry,
                null,
                false);
    }

    private JsonNode part(String key) {
        return Stream.of(text.split(NEXT_FILE))
                .map(file -> YAML.unmarshal(file, JsonNode.class).path(key))
                .reduce((first, next) -> next.isMissingNode() ? first : next)
                .orElseThrow();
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
