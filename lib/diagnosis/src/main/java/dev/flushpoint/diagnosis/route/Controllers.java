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
    /** Those that run in pods. A cloud's class has words that any Service could have. */
    private static final Set<String> PRODUCTS = Set.of(
            "nginx",
            "haproxy",
            "envoy",
            "envoyproxy",
            "traefik",
            "contour",
            "projectcontour",
            "kong",
            "istio",
            "ambassador",
            "emissary",
            "apisix",
            "skipper",
            "caddy",
            "gloo",
            "kgateway",
            "higress",
            "pomerium");

    /** Servers that also run as plain applications, under the same name. */
    private static final Set<String> ALSO_APPLICATIONS = Set.of("nginx", "haproxy", "envoy");

    private Controllers() {}

    /**
     * The Services that fit by the strongest sign: the address that the controller gave the route, then the label of a
     * Gateway's own Service, and then the controller's name.
     *
     * @param exposed the Services that can be reached from outside
     */
    public static List<Service> of(RouteRule.Source route, List<Service> exposed) {
        List<Service> all = exposed.stream()
                .filter(service -> !service.getSpec().getSelector().isEmpty())
                .toList();
        List<Service> found = List.of();
        // Several Services can share an address, and a weaker sign then chooses among them.
        for (Predicate<Service> sign : List.<Predicate<Service>>of(
                service -> hasAddress(route, service),
                service -> isLabelled(route, service),
                service -> isNamed(route, service))) {
            List<Service> fitting =
                    (found.isEmpty() ? all : found).stream().filter(sign).toList();
            found = fitting.isEmpty() ? found : fitting;
        }
        return found;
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
                .filter(PRODUCTS::contains)
                .anyMatch(word -> own.contains(word)
                        && (!ALSO_APPLICATIONS.contains(word)
                                || !Collections.disjoint(own, Set.of("ingress", "gateway", "controller"))));
    }

    private static Set<String> words(String text) {
        return Set.copyOf(List.of(text.split("[^a-z0-9]+", -1)));
    }
}
