package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.route.RouteInput;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Checks the Gateway API routes that lead to the Service. */
record GatewayRoutes(DiagnosisInput input, Check.Report report) {
    static final FindingType NO_GATEWAY =
            FindingType.error("GatewayNotFound", "A route attaches to a Gateway that does not exist.");
    static final FindingType NO_CLASS = FindingType.error(
            "GatewayClassNotFound", "A route's Gateway names a class that does not exist, so no controller serves it.");
    static final FindingType PORT =
            FindingType.error("RoutePortNotFound", "A route leads to a port that the Service does not have.");
    static final FindingType REJECTED =
            FindingType.error("RouteNotAccepted", "A Gateway's controller has rejected a route.");

    static final FindingType NOT_PERMITTED = FindingType.error(
            "RouteNotPermitted",
            "A route of another namespace leads to the Service, and no ReferenceGrant allows that.");
    static final FindingType UNRESOLVED = FindingType.error(
            "RouteRefsUnresolved", "A Gateway's controller could not resolve one of a route's references.");

    static final List<FindingType> CODES = List.of(NO_GATEWAY, NO_CLASS, PORT, REJECTED, NOT_PERMITTED, UNRESOLVED);

    /** Returns the routes that lead to the Service. */
    List<String> run() {
        List<JsonNode> routes = input.routes().routes().stream()
                .filter(route -> !used(input, RouteInput.servicesOf(route)).isEmpty())
                .toList();
        routes.forEach(this::check);
        return routes.stream().map(this::nameOf).toList();
    }

    /** Anyone can write a route to any Service, so another namespace's breaks only the URL that selects it. */
    private void check(JsonNode route) {
        RouteInput api = input.routes();
        String name = nameOf(route);
        boolean foreign = !RouteInput.namespaceOf(route).equals(input.namespace());
        boolean selected = input.request().throughController();
        UnaryOperator<FindingType> rank = code -> foreign && !selected ? code.asWarning() : code;
        List<String> classes =
                api.gatewayClasses().stream().map(RouteInput::nameOf).toList();
        List<String> noGateway = new ArrayList<>();
        List<String> noClass = new ArrayList<>();
        for (String parent : RouteInput.parentsOf(route)) {
            JsonNode gateway = api.gateways().get(parent);
            if (gateway == null) {
                noGateway.add("%s attaches to %s".formatted(name, parent));
            } else if (!classes.contains(RouteInput.classOf(gateway))) {
                noClass.add("%s attaches to %s, which has the class '%s'"
                        .formatted(name, parent, RouteInput.classOf(gateway)));
            }
        }
        report.add(
                rank.apply(NO_GATEWAY),
                noGateway,
                "Correct the route's parentRefs. A Gateway in another namespace needs that namespace there.");
        report.add(
                rank.apply(NO_CLASS),
                noClass,
                classes.isEmpty()
                        ? "The cluster has no GatewayClass: ask an administrator for a gateway controller."
                        : "Set the Gateway's gatewayClassName to one of: " + String.join(", ", classes) + ".");
        List<String> ports = unknownPorts(input, used(input, RouteInput.servicesOf(route)))
                .map(port -> "%s leads to port %s".formatted(name, port))
                .toList();
        report.add(rank.apply(PORT), ports, "Use the Service's port in backendRefs, and not its targetPort.");
        report.add(
                rank.apply(REJECTED),
                noGateway.isEmpty() && noClass.isEmpty()
                        ? reasons(route, "Accepted").map((name + ": ")::concat).toList()
                        : List.of(),
                remedyForRejection(route));
        List<String> unresolved = reasons(route, "ResolvedRefs")
                .map(why -> "%s has ResolvedRefs=False: %s".formatted(name, why))
                .toList();
        if (foreign
                && !RouteInput.parentsOf(route).isEmpty()
                && api.grants().stream().noneMatch(grant -> allows(grant, route, input.name()))) {
            String from = RouteInput.namespaceOf(route);
            report.add(
                    NOT_PERMITTED.unless(!selected),
                    "%s leads to %s, and no ReferenceGrant in %s names both"
                            .formatted(name, input.qualifiedName(), input.namespace()),
                    unresolved.stream().limit(1),
                    "If %s may publish this Service, create a ReferenceGrant in %s, from the kind %s in %1$s to the Service %s alone."
                            .formatted(
                                    from, input.namespace(), route.path("kind").asText(), input.name()));
        } else if (ports.isEmpty()) {
            // The reference may be another rule's.
            report.add(
                    selected && Tally.ofClient(input).has(500) ? UNRESOLVED : UNRESOLVED.asWarning(),
                    unresolved,
                    "Correct the backendRef or the filter that the message names. Requests for its rule get 500.");
        }
    }

    /** By the reasons that the Gateway API defines. */
    private String remedyForRejection(JsonNode route) {
        String reason = RouteInput.falseConditions(route, "Accepted")
                .map(condition -> condition.path("reason").asText())
                .findFirst()
                .orElse("");
        List<String> all = input.routes()
                .gatewaysOf(route)
                .flatMap(gateway -> gateway.at("/spec/listeners").valueStream())
                .map(listener -> "%s (port %s, %s)"
                        .formatted(
                                listener.path("name").asText(),
                                listener.path("port").asText(),
                                listener.path("hostname").asText("any host")))
                .toList();
        String listeners = Text.printable(String.join(", ", Text.first(6, all)));
        return switch (reason) {
            case "NoMatchingParent" ->
                "Make the sectionName and the port in the route's parentRefs those of a listener: %s."
                        .formatted(listeners);
            case "NoMatchingListenerHostname" ->
                "Give the route a hostname that a listener takes: %s.".formatted(listeners);
            case "NotAllowedByListeners" -> "Have a listener's allowedRoutes admit the route's namespace and kind.";
            default -> "Correct what the message names. The controller's log has more.";
        };
    }

    private String nameOf(JsonNode route) {
        String namespace = RouteInput.namespaceOf(route);
        return route.path("kind").asText() + " " + (namespace.equals(input.namespace()) ? "" : namespace + "/")
                + RouteInput.nameOf(route);
    }

    private static boolean allows(JsonNode grant, JsonNode route, String service) {
        return grant.at("/spec/from")
                        .valueStream()
                        .anyMatch(from -> from.path("group").asText().equals(RouteInput.GROUP)
                                && from.path("kind").equals(route.path("kind"))
                                && from.path("namespace").asText().equals(RouteInput.namespaceOf(route)))
                && grant.at("/spec/to")
                        .valueStream()
                        .anyMatch(to -> to.path("group").asText().isEmpty()
                                && to.path("kind").asText().equals("Service")
                                && to.path("name").asText(service).equals(service));
    }

    /** Of an Ingress's or a route's references, those to the Service, and to the port if one is asked for. */
    static List<ServiceRef> used(DiagnosisInput input, Stream<ServiceRef> references) {
        Way way = input.request().way();
        boolean onePort =
                requireNonNull(way.service()).port() != null || input.request().sendsGets();
        return references
                .filter(service -> service.qualifiedName().equals(input.qualifiedName()))
                .filter(service ->
                        way.routing() != null ? service.equals(way.service()) : !onePort || hasPort(input, service))
                .toList();
    }

    static Stream<Object> unknownPorts(DiagnosisInput input, List<ServiceRef> references) {
        return references.stream()
                .filter(service -> !input.external() && !hasPort(input, service))
                .map(service -> requireNonNull(service.port()).getValue());
    }

    private static boolean hasPort(DiagnosisInput input, ServiceRef reference) {
        Object wanted = requireNonNull(reference.port()).getValue();
        return input.spec().getPorts().stream()
                .anyMatch(own -> wanted.equals(own.getPort()) || wanted.equals(own.getName()));
    }

    private static Stream<String> reasons(JsonNode route, String type) {
        return RouteInput.falseConditions(route, type)
                .map(condition -> Text.printable(condition.path("reason").asText()
                        + (!condition.path("message").asText().isEmpty()
                                ? ", '%.200s'"
                                        .formatted(condition.path("message").asText())
                                : "")))
                .distinct();
    }
}
