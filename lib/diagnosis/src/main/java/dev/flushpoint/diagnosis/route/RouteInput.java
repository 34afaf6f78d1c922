package dev.flushpoint.diagnosis.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.networking.v1.HTTPIngressPath;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressBackend;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Ingresses, and the Gateway API's objects if it is installed.
 *
 * @param routes of every kind
 * @param gateways by NAMESPACE/NAME, each Gateway that a route names and that exists
 * @param grants the ReferenceGrants of the Service's namespace
 * @param ownNamespaceOnly whether the user may not read the other namespaces'
 */
public record RouteInput(
        List<Ingress> ingresses,
        List<IngressClass> ingressClasses,
        List<JsonNode> routes,
        Map<String, JsonNode> gateways,
        List<JsonNode> gatewayClasses,
        List<JsonNode> grants,
        boolean ownNamespaceOnly) {
    public static final String GROUP = "gateway.networking.k8s.io";
    public static final RouteInput NONE =
            new RouteInput(List.of(), List.of(), List.of(), Map.of(), List.of(), List.of(), false);

    public static String namespaceOf(JsonNode object) {
        return object.at("/metadata/namespace").asText();
    }

    public static String nameOf(JsonNode object) {
        return object.at("/metadata/name").asText();
    }

    /** The Gateways that a route attaches to, as NAMESPACE/NAME. */
    public static List<String> parentsOf(JsonNode route) {
        return gatewayRefs(route).map(parent -> gatewayOf(route, parent)).toList();
    }

    /** Those of them that exist. */
    public Stream<JsonNode> gatewaysOf(JsonNode route) {
        return parentsOf(route).stream().distinct().flatMap(parent -> Stream.ofNullable(gateways.get(parent)));
    }

    public static String classOf(JsonNode gateway) {
        return gateway.at("/spec/gatewayClassName").asText();
    }

    /** A mesh's route attaches to a Service instead. */
    static Stream<JsonNode> gatewayRefs(JsonNode route) {
        return route.at("/spec/parentRefs")
                .valueStream()
                .filter(parent -> parent.path("kind").asText("Gateway").equals("Gateway")
                        && parent.path("group").asText(GROUP).equals(GROUP));
    }

    static String gatewayOf(JsonNode route, JsonNode parent) {
        return parent.path("namespace").asText(namespaceOf(route)) + "/"
                + parent.path("name").asText();
    }

    /** The Services that a route leads to. */
    public static Stream<ServiceRef> servicesOf(JsonNode route) {
        return route.at("/spec/rules").valueStream().flatMap(rule -> servicesOf(route, rule));
    }

    /** Those of one rule that get traffic, the heaviest first. */
    static Stream<ServiceRef> servicesOf(JsonNode route, JsonNode rule) {
        return rule.path("backendRefs")
                .valueStream()
                .filter(backend -> backend.path("kind").asText("Service").equals("Service")
                        && backend.path("group").asText("").isEmpty()
                        && backend.path("weight").asInt(1) > 0)
                .sorted(Comparator.comparingInt(
                        backend -> -backend.path("weight").asInt(1)))
                .map(backend -> new ServiceRef(
                        backend.path("namespace").asText(namespaceOf(route)),
                        backend.path("name").asText(),
                        new IntOrString(backend.path("port").asInt())));
    }

    public static Stream<ServiceRef> servicesOf(Ingress ingress) {
        Stream<IngressBackend> routed = ingress.getSpec().getRules().stream()
                .flatMap(rule -> Stream.ofNullable(rule.getHttp()))
                .flatMap(http -> http.getPaths().stream())
                .map(HTTPIngressPath::getBackend);
        return Stream.concat(Stream.ofNullable(ingress.getSpec().getDefaultBackend()), routed)
                .flatMap(backend -> servicesOf(ingress, backend));
    }

    static Stream<ServiceRef> servicesOf(Ingress ingress, IngressBackend backend) {
        return Stream.ofNullable(backend.getService())
                // With this name, AWS's controller takes the backends from the annotation
                // alb.ingress.kubernetes.io/actions.NAME.
                .filter(service -> !"use-annotation".equals(service.getPort().getName()))
                .map(service -> new ServiceRef(
                        ingress.getMetadata().getNamespace(),
                        service.getName(),
                        service.getPort().getName() == null
                                ? new IntOrString(service.getPort().getNumber())
                                : new IntOrString(service.getPort().getName())));
    }

    /** A route's conditions of one type that are false. One about an earlier generation says nothing about this one. */
    public static Stream<JsonNode> falseConditions(JsonNode route, String type) {
        long generation = route.at("/metadata/generation").asLong();
        return route.at("/status/parents")
                .valueStream()
                .flatMap(parent -> parent.path("conditions").valueStream())
                .filter(condition -> condition.path("type").asText().equals(type)
                        && condition.path("status").asText().equals("False")
                        && condition.path("observedGeneration").asLong(generation) == generation);
    }

    /** Only the Ingress or the route that a rule is from. */
    public RouteInput only(RouteRule.Source source) {
        return new RouteInput(
                ingresses.stream()
                        .filter(ingress -> source.is(
                                "Ingress",
                                ingress.getMetadata().getNamespace(),
                                ingress.getMetadata().getName()))
                        .toList(),
                ingressClasses,
                routes.stream()
                        .filter(route -> source.is(route.path("kind").asText(), namespaceOf(route), nameOf(route)))
                        .toList(),
                gateways,
                gatewayClasses,
                grants,
                ownNamespaceOnly);
    }

    /** The Ingresses and routes that name a Service, each as {@code KIND NAMESPACE/NAME}. */
    public Stream<String> leadingTo(String service) {
        Predicate<ServiceRef> named = each -> each.qualifiedName().equals(service);
        return Stream.concat(
                ingresses.stream()
                        .filter(ingress -> servicesOf(ingress).anyMatch(named))
                        .map(ingress -> "Ingress %s/%s"
                                .formatted(
                                        ingress.getMetadata().getNamespace(),
                                        ingress.getMetadata().getName())),
                routes.stream()
                        .filter(route -> servicesOf(route).anyMatch(named))
                        .map(route ->
                                "%s %s/%s".formatted(route.path("kind").asText(), namespaceOf(route), nameOf(route))));
    }
}
