package dev.flushpoint.diagnosis.route;

import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Service;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the Service of the controller that serves a route. The API does not say which one it is. */
public final class Controllers {
    private static final Set<String> COMMON_WORDS = Set.of(
            "ingress",
            "gateway",
            "gatewayclass",
            "controller",
            "controllers",
            "kubernetes",
            "class",
            "public",
            "private",
            "internal",
            "external",
            "default");

    /** Servers that also run as plain applications, under the same name. */
    private static final Set<String> ALSO_APPLICATIONS = Set.of("nginx", "haproxy", "envoy", "apache");

    private Controllers() {}

    /**
     * The Services that fit by the strongest sign: the address that the controller gave the route, then the label of a
     * Gateway's own Service, and then the controller's name.
     *
     * @param exposed the Services that can be reached from outside
     */
    public static List<Service> of(RouteRule.Source route, List<Service> exposed) {
        return Stream.<Predicate<Service>>of(
                        service -> hasAddress(route, service),
                        service -> isLabelled(route, service),
                        service -> isNamed(route, service))
                .map(sign -> exposed.stream()
                        .filter(service -> !service.getSpec().getSelector().isEmpty())
                        .filter(sign)
                        .toList())
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    private static boolean hasAddress(RouteRule.Source route, Service service) {
        return Stream.concat(Addresses.ofBalancer(service).stream(), service.getSpec().getClusterIPs().stream())
                .anyMatch(address -> Addresses.among(address, route.addresses()));
    }

    private static boolean isLabelled(RouteRule.Source route, Service service) {
        return route.gateways()
                .contains(service.getMetadata().getNamespace() + "/"
                        + service.getMetadata().getLabels().get(RouteInput.GROUP + "/gateway-name"));
    }

    private static boolean isNamed(RouteRule.Source route, Service service) {
        ObjectMeta metadata = service.getMetadata();
        Set<String> own = words(String.join(
                " ",
                metadata.getNamespace(),
                metadata.getName(),
                metadata.getLabels().getOrDefault("app.kubernetes.io/name", "")));
        return words(route.controller()).stream()
                .filter(word -> word.length() > 3 && !COMMON_WORDS.contains(word))
                .anyMatch(word -> own.contains(word)
                        && (!ALSO_APPLICATIONS.contains(word)
                                || !Collections.disjoint(own, Set.of("ingress", "gateway", "controller"))));
    }

    private static Set<String> words(String text) {
        return Set.copyOf(List.of(text.split("[^a-z0-9]+", -1)));
    }
}
