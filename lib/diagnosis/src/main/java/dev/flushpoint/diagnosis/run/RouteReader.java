package dev.flushpoint.diagnosis.run;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.Names;
import dev.flushpoint.diagnosis.route.RouteInput;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.MixedOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Reads Ingresses, and Gateway API objects in whichever version the cluster serves them.
 *
 * @param check the check that cannot run if they cannot be read
 */
record RouteReader(KubernetesClient client, OptionalReads reads, String check) {
    private static final List<String> ROUTES = List.of("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute");

    /** All that a URL could select. */
    RouteInput all(String namespace) {
        return read(namespace, () -> reads.everywhere(namespace, client.resources(Ingress.class)), _ -> true);
    }

    /** The Ingresses of a Service's namespace, and the routes of any that name the Service. */
    RouteInput leadingTo(String namespace, String name) {
        return read(
                namespace,
                () -> OptionalReads.pages(client.resources(Ingress.class).inNamespace(namespace)),
                route -> RouteInput.servicesOf(route)
                        .anyMatch(service -> service.qualifiedName().equals(namespace + "/" + name)));
    }

    private RouteInput read(String namespace, Supplier<Stream<Ingress>> source, Predicate<JsonNode> wanted) {
        List<Ingress> ingresses = reads.read(
                check,
                "the Ingresses",
                () -> reads.atMost(check, "Ingresses", OptionalReads.MOST, source.get()),
                List.of());
        List<IngressClass> classes = ingresses.isEmpty()
                ? List.of()
                : reads.read(
                        check,
                        "the IngressClasses",
                        () -> client.resources(IngressClass.class).list().getItems(),
                        List.of());
        RouteInput api = reads.read(
                check, "the Gateways and their routes", () -> gatewayApi(namespace, wanted), RouteInput.NONE);
        return new RouteInput(
                ingresses,
                classes,
                api.routes(),
                api.gateways(),
                api.gatewayClasses(),
                api.grants(),
                reads.ownNamespaceOnly());
    }

    private RouteInput gatewayApi(String namespace, Predicate<JsonNode> wanted) {
        Map<String, ResourceDefinitionContext> kinds = servedKinds();
        Function<
                        String,
                        Stream<
                                MixedOperation<
                                        GenericKubernetesResource,
                                        GenericKubernetesResourceList,
                                        Resource<GenericKubernetesResource>>>>
                served = kind -> Stream.ofNullable(kinds.get(kind)).map(client::genericKubernetesResources);
        List<JsonNode> routes = reads.atMost(
                check,
                "routes",
                OptionalReads.MOST,
                ROUTES.stream()
                        .flatMap(served)
                        .flatMap(kind -> reads.everywhere(namespace, kind))
                        .map(this::json)
                        .filter(wanted));
        if (routes.isEmpty()) {
            return RouteInput.NONE;
        }
        Map<String, JsonNode> gateways = new HashMap<>();
        routes.stream()
                .flatMap(route -> RouteInput.parentsOf(route).stream())
                .distinct()
                .forEach(parent -> {
                    String[] parts = parent.split("/", 2);
                    served.apply("Gateway")
                            .filter(_ -> Names.valid(parts[0]) && Names.valid(parts[1]))
                            .flatMap(kind -> Stream.ofNullable(kind.inNamespace(parts[0])
                                    .withName(parts[1])
                                    .get()))
                            .forEach(gateway -> gateways.put(parent, json(gateway)));
                });
        boolean crosses =
                routes.stream().anyMatch(route -> !RouteInput.namespaceOf(route).equals(namespace));
        return new RouteInput(
                List.of(),
                List.of(),
                routes,
                gateways,
                served.apply("GatewayClass")
                        .flatMap(OptionalReads::pages)
                        .map(this::json)
                        .toList(),
                served.apply("ReferenceGrant")
                        .filter(_ -> crosses)
                        .flatMap(kind -> OptionalReads.pages(kind.inNamespace(namespace)))
                        .map(this::json)
                        .toList(),
                false);
    }

    /** By kind. The API server lists a group's most stable version first. */
    private Map<String, ResourceDefinitionContext> servedKinds() {
        Map<String, ResourceDefinitionContext> kinds = new HashMap<>();
        Stream.ofNullable(client.getApiGroup(RouteInput.GROUP))
                .flatMap(group -> group.getVersions().stream())
                .forEach(version -> client.getApiResources(version.getGroupVersion()).getResources().stream()
                        .filter(resource -> !resource.getName().contains("/"))
                        .forEach(resource -> kinds.putIfAbsent(
                                resource.getKind(),
                                ResourceDefinitionContext.fromApiResource(version.getGroupVersion(), resource))));
        return kinds;
    }

    private JsonNode json(GenericKubernetesResource object) {
        object.getMetadata().setManagedFields(List.of());
        return client.getKubernetesSerialization().convertValue(object, JsonNode.class);
    }
}
