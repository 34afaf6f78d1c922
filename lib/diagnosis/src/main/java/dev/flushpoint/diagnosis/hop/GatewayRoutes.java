package dev.flushpoint.diagnosis.hop;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.GatewayInput;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Checks the Gateway API routes that lead to the Service. */
final class GatewayRoutes {
    static final FindingType NO_GATEWAY =
            FindingType.error("GatewayNotFound", "A route attaches to a Gateway that does not exist.");
    static final FindingType NO_CLASS = FindingType.error(
            "GatewayClassNotFound", "A route's Gateway names a class that does not exist, so no controller serves it.");
    static final FindingType PORT =
            FindingType.error("RoutePortNotFound", "A route leads to a port that the Service does not have.");
    static final FindingType REJECTED =
            FindingType.error("RouteNotAccepted", "A Gateway's controller has rejected a route.");

    static final List<FindingType> CODES = List.of(NO_GATEWAY, NO_CLASS, PORT, REJECTED);

    private GatewayRoutes() {}

    static void report(DiagnosisInput input, Check.Report report) {
        GatewayInput api = input.gateways();
        List<String> noGateway = new ArrayList<>();
        List<String> noClass = new ArrayList<>();
        List<String> unknownPort = new ArrayList<>();
        List<String> rejected = new ArrayList<>();
        for (JsonNode route : api.routes()) {
            List<JsonNode> references = referencesTo(input, route);
            if (references.isEmpty()) {
                continue;
            }
            String name = route.path("kind").asText() + " "
                    + route.at("/metadata/name").asText();
            for (String parent : GatewayInput.parentsOf(route)) {
                String type = api.gateways().get(parent);
                if (type == null) {
                    noGateway.add("%s attaches to %s".formatted(name, parent));
                } else if (!api.classes().contains(type)) {
                    noClass.add("%s attaches to %s, which has the class '%s'".formatted(name, parent, type));
                }
            }
            references.stream()
                    .map(reference -> reference.path("port").asInt())
                    .filter(port -> !input.external()
                            && input.spec().getPorts().stream().noneMatch(own -> port.equals(own.getPort())))
                    .forEach(port -> unknownPort.add("%s leads to port %d".formatted(name, port)));
            rejections(route).forEach(why -> rejected.add(name + ": " + why));
        }
        report.add(
                NO_GATEWAY,
                noGateway,
                "Correct the route's parentRefs. A Gateway in another namespace needs that namespace there.");
        report.add(
                NO_CLASS,
                noClass,
                api.classes().isEmpty()
                        ? "The cluster has no GatewayClass: ask an administrator for a gateway controller."
                        : "Set the Gateway's gatewayClassName to one of: " + String.join(", ", api.classes()) + ".");
        report.add(PORT, unknownPort, "Use the Service's port in backendRefs, and not its targetPort.");
        report.add(
                REJECTED,
                noGateway.isEmpty() && noClass.isEmpty() ? rejected : List.of(),
                "Compare the route's hostnames and namespace with what the Gateway's listeners allow.");
    }

    private static List<JsonNode> referencesTo(DiagnosisInput input, JsonNode route) {
        return route.at("/spec/rules")
                .valueStream()
                .flatMap(rule -> rule.path("backendRefs").valueStream())
                .filter(backend -> backend.path("name").asText().equals(input.name())
                        && backend.path("kind").asText("Service").equals("Service")
                        && backend.path("group").asText("").isEmpty()
                        && backend.path("namespace").asText(input.namespace()).equals(input.namespace()))
                .toList();
    }

    /** A condition about an earlier generation of the route says nothing about this one. */
    private static Stream<String> rejections(JsonNode route) {
        long generation = route.at("/metadata/generation").asLong();
        return route.at("/status/parents")
                .valueStream()
                .flatMap(parent -> parent.path("conditions").valueStream())
                .filter(condition -> condition.path("type").asText().equals("Accepted")
                        && condition.path("status").asText().equals("False")
                        && condition.path("observedGeneration").asLong(generation) == generation)
                .map(condition -> Text.printable("%s, '%.200s'"
                        .formatted(
                                condition.path("reason").asText(),
                                condition.path("message").asText())));
    }
}
