package dev.flushpoint.diagnosis.route;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.diagnosis.request.Target;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoutingTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    /** Each rule is HOST PATH TYPE SERVICE. */
    private static Ingress ingress(String created, String... rules) {
        String text = Stream.of(rules)
                .map(rule ->
                        "{host: '%s', http: {paths: [{path: '%s', pathType: %s, backend: {service: {name: %s, port: {number: 80}}}}]}}"
                                .formatted((Object[]) rule.split(" ", -1)))
                .collect(Collectors.joining(", "));
        return YAML.unmarshal(
                "metadata: {name: i, namespace: shop, creationTimestamp: '%s'}\nspec: {rules: [%s]}"
                        .formatted(created, text),
                Ingress.class);
    }

    private static String serviceFor(String url, List<Ingress> ingresses, List<JsonNode> routes) {
        RouteInput api = new RouteInput(ingresses, List.of(), routes, Map.of(), List.of(), List.of(), false);
        RouteRule rule = Routing.of(Target.parse(url, null), List.of(), new RouteRules(api).all(), api)
                .selected();
        return rule == null ? null : rule.services().getFirst().name();
    }

    @ParameterizedTest
    @CsvSource({
        "a.example/cart, exact",
        "a.example/cart/, prefix",
        "a.example/cart/x?y, prefix",
        "a.example/carts, root",
        "a.example/Cart, root",
        "a.example/v2/x, pattern",
        "b.example/cart, wildcard",
        "c.b.example/cart,",
        "a.example/old, older"
    })
    void anIngressTakesTheHostThenAnExactPathThenTheLongest(String url, String service) {
        List<Ingress> ingresses = List.of(
                ingress(
                        "2026",
                        "*.example /cart Exact wildcard",
                        "a.example / Prefix root",
                        "a.example /cart Prefix prefix",
                        "a.example /cart Exact exact",
                        "a.example /v[0-9]+/ ImplementationSpecific pattern",
                        "a.example /old Prefix newer"),
                ingress("2025", "a.example /old Prefix older"));
        assertThat(serviceFor("http://" + url, ingresses, List.of())).isEqualTo(service);
    }

    @ParameterizedTest
    @CsvSource({"c.b.example/api, plain", "b.example/api?v=2, query", "example/api,"})
    void aRouteTakesOnlyWhatTheRequestHas(String url, String service) {
        JsonNode route = YAML.unmarshal("""
                kind: HTTPRoute
                metadata: {name: r, namespace: shop}
                spec:
                  parentRefs: [{name: edge}]
                  hostnames: ["*.example"]
                  rules:
                  - {matches: [{path: {value: /api}, method: POST}], backendRefs: [{name: post, port: 80}]}
                  - {matches: [{path: {value: /api}, headers: [{name: canary}]}], backendRefs: [{name: header, port: 80}]}
                  - {matches: [{path: {value: /api}}], backendRefs: [{name: idle, port: 80, weight: 0}, {name: plain, port: 80}]}
                  - {matches: [{path: {value: /api}, queryParams: [{name: v, value: "2"}]}], backendRefs: [{name: query, port: 80}]}
                """, JsonNode.class);
        assertThat(serviceFor("http://" + url, List.of(), List.of(route))).isEqualTo(service);
    }
}
