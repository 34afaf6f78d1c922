package dev.flushpoint.diagnosis.input;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;

/**
 * The Gateway API's objects, which are all absent if it is not installed.
 *
 * @param routes the namespace's routes of every kind
 * @param gateways by NAMESPACE/NAME, the class of each Gateway that a route names and that exists
 */
public record GatewayInput(List<JsonNode> routes, Map<String, String> gateways, List<String> classes) {
    public static final String GROUP = "gateway.networking.k8s.io";
    public static final GatewayInput NONE = new GatewayInput(List.of(), Map.of(), List.of());

    /** The Gateways that a route attaches to, as NAMESPACE/NAME. A mesh's route attaches to a Service instead. */
    public static List<String> parentsOf(JsonNode route) {
        String namespace = route.at("/metadata/namespace").asText();
        return route.at("/spec/parentRefs")
                .valueStream()
                .filter(parent -> parent.path("kind").asText("Gateway").equals("Gateway")
                        && parent.path("group").asText(GROUP).equals(GROUP))
                .map(parent -> parent.path("namespace").asText(namespace) + "/"
                        + parent.path("name").asText())
                .toList();
    }
}
