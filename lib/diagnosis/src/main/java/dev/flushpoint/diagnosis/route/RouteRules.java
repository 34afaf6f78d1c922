package dev.flushpoint.diagnosis.route;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.diagnosis.route.RouteRule.Match;
import dev.flushpoint.diagnosis.route.RouteRule.Source;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClass;
import io.fabric8.kubernetes.api.model.networking.v1.IngressClassSpec;
import io.fabric8.kubernetes.api.model.networking.v1.IngressStatus;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads Ingresses and HTTPRoutes into rules of one form. */
public record RouteRules(RouteInput api) {
    public List<RouteRule> all() {
        return Stream.concat(
                        api.ingresses().stream().flatMap(this::of),
                        api.routes().stream()
                                .filter(route -> route.path("kind").asText().equals("HTTPRoute")
                                        && !RouteInput.parentsOf(route).isEmpty())
                                .flatMap(this::of))
                .toList();
    }

    private Stream<RouteRule> of(Ingress ingress) {
        Source source = source(ingress);
        Stream<RouteRule> paths = ingress.getSpec().getRules().stream()
                .filter(rule -> rule.getHttp() != null)
                .flatMap(rule -> rule.getHttp().getPaths().stream()
                        .map(path -> new RouteRule(
                                source,
                                requireNonNullElse(rule.getHost(), ""),
                                match(path.getPathType()),
                                requireNonNullElse(path.getPath(), "/"),
                                List.of(),
                                RouteInput.servicesOf(ingress, path.getBackend())
                                        .toList(),
                                null)));
        List<String> hosts = ingress.getSpec().getRules().stream()
                .map(rule -> requireNonNullElse(rule.getHost(), ""))
                .distinct()
                .toList();
        Stream<RouteRule> otherwise = Stream.ofNullable(ingress.getSpec().getDefaultBackend())
                .flatMap(backend -> orAny(hosts)
                        .map(host -> new RouteRule(
                                source,
                                host,
                                Match.Default,
                                "/",
                                List.of(),
                                RouteInput.servicesOf(ingress, backend).toList(),
                                null)));
        return Stream.concat(paths, otherwise);
    }

    private static Stream<String> orAny(List<String> hosts) {
        return hosts.isEmpty() ? Stream.of("") : hosts.stream();
    }

    private static Match match(@Nullable String type) {
        return switch (String.valueOf(type)) {
            case "Exact" -> Match.Exact;
            case "Prefix", "PathPrefix" -> Match.Prefix;
            default -> Match.Pattern;
        };
    }

    public static boolean isDefault(IngressClass type) {
        return "true".equals(type.getMetadata().getAnnotations().get("ingressclass.kubernetes.io/is-default-class"));
    }

    /** The addresses that its controller has written. */
    public static List<String> addressesOf(Ingress ingress) {
        return Optional.ofNullable(ingress.getStatus()).map(IngressStatus::getLoadBalancer).stream()
                .flatMap(balancer -> balancer.getIngress().stream())
                .flatMap(each -> Stream.concat(Stream.ofNullable(each.getIp()), Stream.ofNullable(each.getHostname())))
                .toList();
    }

    private Source source(Ingress ingress) {
        ObjectMeta metadata = ingress.getMetadata();
        String named = ingress.getSpec().getIngressClassName();
        String wanted =
                requireNonNullElse(named, metadata.getAnnotations().getOrDefault("kubernetes.io/ingress.class", ""));
        Optional<IngressClass> type = api.ingressClasses().stream()
                .filter(each -> wanted.isEmpty()
                        ? isDefault(each) || api.ingressClasses().size() == 1
                        : each.getMetadata().getName().equals(wanted))
                .findFirst();
        // Only an administrator makes a class, so a tenant cannot pick the pods that stand for the controller.
        String controller = type.map(found -> found.getMetadata().getName() + " "
                        + Optional.ofNullable(found.getSpec())
                                .map(IngressClassSpec::getController)
                                .orElse(""))
                .orElse("");
        return new Source(
                "Ingress",
                metadata.getNamespace(),
                metadata.getName(),
                String.valueOf(metadata.getCreationTimestamp()),
                controller,
                addressesOf(ingress),
                List.of(),
                Set.of(),
                metadata.getAnnotations(),
                named == null || type.isPresent());
    }

    private Stream<RouteRule> of(JsonNode route) {
        List<JsonNode> listeners = RouteInput.gatewayRefs(route)
                .flatMap(parent -> listeners(route, parent))
                .toList();
        Source source = source(route, listeners);
        List<String> own =
                route.at("/spec/hostnames").valueStream().map(JsonNode::asText).toList();
        List<String> hosts = own.isEmpty()
                ? listeners.stream()
                        .map(listener -> listener.path("hostname").asText(""))
                        .distinct()
                        .toList()
                : own;
        return orAny(hosts)
                .flatMap(host -> route.at("/spec/rules")
                        .valueStream()
                        .flatMap(rule -> (rule.path("matches").isEmpty()
                                        ? Stream.of(rule.path("matches"))
                                        : rule.path("matches").valueStream())
                                .map(match -> new RouteRule(
                                        source,
                                        host,
                                        match(match.at("/path/type").asText("PathPrefix")),
                                        match.at("/path/value").asText("/"),
                                        needs(match),
                                        RouteInput.servicesOf(route, rule).toList(),
                                        rewrite(rule)))));
    }

    private Stream<JsonNode> listeners(JsonNode route, JsonNode parent) {
        return Optional.ofNullable(api.gateways().get(RouteInput.gatewayOf(route, parent))).stream()
                .flatMap(gateway -> gateway.at("/spec/listeners").valueStream())
                .filter(listener ->
                        !parent.has("sectionName") || parent.path("sectionName").equals(listener.path("name")))
                .filter(listener -> !parent.has("port")
                        || parent.path("port").asInt() == listener.path("port").asInt());
    }

    private Source source(JsonNode route, List<JsonNode> listeners) {
        List<String> parents = RouteInput.parentsOf(route);
        List<JsonNode> gateways = api.gatewaysOf(route).toList();
        List<String> classes = gateways.stream().map(RouteInput::classOf).toList();
        String controller = api.gatewayClasses().stream()
                .filter(type -> classes.contains(RouteInput.nameOf(type)))
                .map(type -> RouteInput.nameOf(type) + " "
                        + type.at("/spec/controllerName").asText())
                .collect(Collectors.joining(" "));
        return new Source(
                "HTTPRoute",
                RouteInput.namespaceOf(route),
                RouteInput.nameOf(route),
                route.at("/metadata/creationTimestamp").asText(),
                controller,
                gateways.stream()
                        .flatMap(gateway -> gateway.at("/status/addresses").valueStream())
                        .map(address -> address.path("value").asText())
                        .toList(),
                parents,
                listeners.stream()
                        .map(listener -> listener.path("protocol").asText().toLowerCase(Locale.ROOT))
                        .collect(Collectors.toSet()),
                Map.of(),
                !controller.isEmpty()
                        && RouteInput.falseConditions(route, "Accepted").count() < parents.size());
    }

    private static List<String> needs(JsonNode match) {
        return Stream.of(
                        Stream.of(match.path("method").asText("GET"))
                                .filter(method -> !method.equals("GET"))
                                .map("method "::concat),
                        match.path("headers")
                                .valueStream()
                                .map(header -> "header " + header.path("name").asText()),
                        match.path("queryParams")
                                .valueStream()
                                .map(query -> "query %s=%s"
                                        .formatted(
                                                query.path("name").asText(),
                                                query.path("value").asText())))
                .flatMap(needs -> needs)
                .toList();
    }

    private static RouteRule.@Nullable Rewrite rewrite(JsonNode rule) {
        return rule.path("filters")
                .valueStream()
                .map(filter -> filter.at("/urlRewrite/path"))
                .filter(JsonNode::isObject)
                .findFirst()
                .map(path -> new RouteRule.Rewrite(
                        path.path("replaceFullPath")
                                .asText(path.path("replacePrefixMatch").asText()),
                        path.has("replaceFullPath")))
                .orElse(null);
    }
}
