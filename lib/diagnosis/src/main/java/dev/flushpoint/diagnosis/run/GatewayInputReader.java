package dev.flushpoint.diagnosis.run;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.GatewayInput;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads a namespace's Gateway API routes, in whichever version the cluster serves them. */
record GatewayInputReader(KubernetesClient client, OptionalReads reads) {
    private static final List<String> ROUTES = List.of("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute");

    GatewayInput read(String namespace) {
        Map<String, ResourceDefinitionContext> kinds = servedKinds();
        List<JsonNode> routes = ROUTES.stream()
                .flatMap(kind -> Stream.ofNullable(kinds.get(kind)))
                .map(kind -> client.genericKubernetesResources(kind).inNamespace(namespace))
                .flatMap(source -> reads.list(Hop.Ingress.name(), "routes", OptionalReads.MOST, source).stream())
                .map(this::json)
                .toList();
        ResourceDefinitionContext gatewayKind = kinds.get("Gateway");
        ResourceDefinitionContext classKind = kinds.get("GatewayClass");
        if (routes.isEmpty() || gatewayKind == null || classKind == null) {
            return new GatewayInput(routes, Map.of(), List.of());
        }
        Map<String, String> gateways = new HashMap<>();
        routes.stream()
                .flatMap(route -> GatewayInput.parentsOf(route).stream())
                .distinct()
                .forEach(parent -> {
                    String[] parts = parent.split("/", 2);
                    GenericKubernetesResource gateway = Names.valid(parts[0]) && Names.valid(parts[1])
                            ? client.genericKubernetesResources(gatewayKind)
                                    .inNamespace(parts[0])
                                    .withName(parts[1])
                                    .get()
                            : null;
                    if (gateway != null) {
                        gateways.put(
                                parent,
                                json(gateway).at("/spec/gatewayClassName").asText());
                    }
                });
        List<String> classes = client.genericKubernetesResources(classKind).list().getItems().stream()
                .map(DiagnosisInput::nameOf)
                .toList();
        return new GatewayInput(routes, gateways, classes);
    }

    /** By kind. The API server lists a group's most stable version first. */
    private Map<String, ResourceDefinitionContext> servedKinds() {
        Map<String, ResourceDefinitionContext> kinds = new HashMap<>();
        Stream.ofNullable(client.getApiGroup(GatewayInput.GROUP))
                .flatMap(group -> group.getVersions().stream())
                .forEach(version -> client.getApiResources(version.getGroupVersion()).getResources().stream()
                        .filter(resource -> !resource.getName().contains("/"))
                        .forEach(resource -> kinds.putIfAbsent(
                                resource.getKind(),
                                ResourceDefinitionContext.fromApiResource(version.getGroupVersion(), resource))));
        return kinds;
    }

    private JsonNode json(GenericKubernetesResource object) {
        return client.getKubernetesSerialization().convertValue(object, JsonNode.class);
    }
}
