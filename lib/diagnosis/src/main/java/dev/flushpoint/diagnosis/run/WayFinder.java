package dev.flushpoint.diagnosis.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.route.Controllers;
import dev.flushpoint.diagnosis.route.RouteInput;
import dev.flushpoint.diagnosis.route.RouteRule;
import dev.flushpoint.diagnosis.route.RouteRules;
import dev.flushpoint.diagnosis.route.Routing;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out which Service a target leads to, and by which way.
 *
 * @param namespace where a name without one is looked for
 * @param named the Service of that namespace that is meant, if several fit
 * @param confined true for a ServiceDiagnosis, which neither leads to another namespace's Service nor names one
 */
public record WayFinder(
        KubernetesClient client,
        OptionalReads reads,
        String namespace,
        Target target,
        @Nullable String named,
        boolean confined) {
    /**
     * Looks with the user's own rights, in every namespace that they may read.
     *
     * @param resolved gives the addresses of the target's host, and is called only if that is no name within the
     *     cluster
     */
    public static Way anywhere(
            KubernetesClient client, String namespace, Target target, Supplier<List<String>> resolved) {
        return new WayFinder(client, new OptionalReads(true), namespace, target, null, false).find(resolved);
    }

    /** The Services that Ingresses and routes name, whether they exist or not. */
    public static List<ServiceRef> routedServices(KubernetesClient client) {
        RouteInput api = new RouteReader(client, new OptionalReads(true), Hop.Route.name()).all(client.getNamespace());
        return Stream.concat(
                        api.ingresses().stream().flatMap(RouteInput::servicesOf),
                        api.routes().stream().flatMap(RouteInput::servicesOf))
                .toList();
    }

    Way find(Supplier<List<String>> resolved) {
        Way way = switch (target.form()) {
            case Service ->
                Way.direct(
                        target,
                        new ServiceRef(requireNonNullElse(target.namespace(), namespace), target.host(), target.port()),
                        null,
                        null);
            case Name -> byName(resolved);
            case Address -> byAddress(List.of(target.host()));
        };
        return mayLeadTo(way)
                ? way
                : Way.none(target, "it leads to a Service of another namespace: create the diagnosis there");
    }

    private boolean mayLeadTo(Way way) {
        return !confined || way.service() == null || way.service().namespace().equals(namespace);
    }

    /**
     * SERVICE or HOST.SERVICE, and then the namespace, {@code svc} and the cluster's domain, as far as they are
     * written.
     */
    private Way byName(Supplier<List<String>> resolved) {
        String before = target.name().replaceFirst("\\.svc(\\..*)?$|\\.cluster\\.local$", "");
        List<String> labels = List.of(before.split("\\.", -1));
        boolean certain = target.name().matches("[^.]+|.*\\.(svc|cluster\\.local)");
        List<Way> readings = switch (labels.size()) {
            case 1 -> List.of(reading(null, labels.getFirst(), namespace));
            case 2 ->
                List.of(
                        reading(null, labels.getFirst(), labels.get(1)),
                        reading(labels.getFirst(), labels.get(1), namespace));
            case 3 -> List.of(reading(labels.getFirst(), labels.get(1), labels.get(2)));
            default -> List.<Way>of();
        };
        for (Way way : readings) {
            Optional<Service> found = find(requireNonNull(way.service()));
            if (found.isPresent()) {
                boolean headless = "None".equals(found.get().getSpec().getClusterIP());
                return Way.direct(
                        target,
                        requireNonNull(way.service()),
                        headless ? Destination.Backend : Destination.ClusterIP,
                        way.place());
            }
        }
        if (certain && !readings.isEmpty()) {
            return readings.getFirst();
        }
        // A public name can look like one of these, so it stands for a missing Service only if nothing else has it.
        Way outside = byAddress(
                Stream.concat(Stream.of(target.name()), resolved.get().stream()).toList());
        return readings.stream()
                .limit(1)
                .filter(way -> outside.service() == null
                        && outside.routing() == null
                        && isNamespace(requireNonNull(way.service()).namespace()))
                .findFirst()
                .orElse(outside);
    }

    private Way reading(@Nullable String host, String service, String in) {
        return Way.direct(target, new ServiceRef(in, service, target.port()), Destination.ClusterIP, host);
    }

    private Optional<Service> find(ServiceRef service) {
        return Names.valid(service.namespace()) && Names.valid(service.name())
                ? reads.find(
                        "Other Services",
                        "the Service",
                        client.services().inNamespace(service.namespace()).withName(service.name()))
                : Optional.empty();
    }

    private boolean isNamespace(String name) {
        return name.equals(namespace)
                || (Names.valid(name)
                        && reads.find(
                                        "Namespaces",
                                        "the namespaces",
                                        client.namespaces().withName(name))
                                .isPresent());
    }

    /** @param addresses the target's host, and what it resolves to */
    private Way byAddress(List<String> addresses) {
        AddressLookup lookup = new AddressLookup(client, reads, namespace, target, addresses);
        List<Way> owners = lookup.ways();
        if (target.form() == Target.Form.Name || target.path() != null) {
            RouteInput api = new RouteReader(client, reads, Hop.Route.name()).all(namespace);
            List<RouteRule> rules = new RouteRules(api).all();
            Set<RouteRule.Source> servedThere = rules.stream()
                    .map(RouteRule::source)
                    .distinct()
                    .filter(source -> !shared(owners, Controllers.of(source, lookup.exposed()))
                            .isEmpty())
                    .collect(Collectors.toSet());
            // A rule for any host counts only where the address may be its controller's.
            List<RouteRule> possible = rules.stream()
                    .filter(rule -> !rule.host().isEmpty() || owners.isEmpty() || servedThere.contains(rule.source()))
                    .toList();
            boolean hostIsRouted = possible.stream()
                    .anyMatch(rule -> !rule.host().isEmpty()
                            && rule.hostFits(target.name())
                            && (owners.isEmpty() || target.path() != null));
            Routing routing = Routing.of(
                    target,
                    addresses.subList(target.form() == Target.Form.Name ? 1 : 0, addresses.size()),
                    possible,
                    api);
            if (hostIsRouted
                    || !servedThere.isEmpty()
                    || (owners.isEmpty()
                            && (routing.selected() != null || !routing.nearest().isEmpty()))) {
                return routed(routing, owners, lookup.exposed());
            }
        }
        List<Way> meant = owners.stream()
                .filter(way -> mayLeadTo(way)
                        && (named == null
                                || requireNonNull(way.service()).name().equals(named)))
                .toList();
        if (meant.size() > 1) {
            List<String> names = meant.stream()
                    .map(way -> requireNonNull(way.service()).qualifiedName())
                    .toList();
            return Way.none(target, "several Services fit, so name one of " + Text.some(names));
        }
        return Stream.concat(meant.stream(), owners.stream())
                .findFirst()
                .or(() -> Optional.ofNullable(named)
                        .map(name -> Way.direct(
                                target,
                                new ServiceRef(namespace, name, target.port()),
                                Destination.LoadBalancer,
                                null)))
                .orElseGet(() -> Way.none(
                        target,
                        target.form() == Target.Form.Name && addresses.size() == 1
                                ? "no Service, Ingress or route has the name %s, and no address is known for it"
                                        .formatted(target.name())
                                : lookup.nothingFits(service -> !confined
                                        || service.getMetadata().getNamespace().equals(namespace))));
    }

    private static List<Way> shared(List<Way> ways, List<Service> services) {
        return ways.stream()
                .filter(way -> services.stream()
                        .map(DiagnosisInput::qualifiedNameOf)
                        .anyMatch(requireNonNull(way.service()).qualifiedName()::equals))
                .toList();
    }

    /** Of a rule's several Services, a missing one is the likeliest cause. */
    private Way routed(Routing routing, List<Way> owners, List<Service> exposed) {
        RouteRule rule = routing.selected();
        if (rule == null || rule.services().isEmpty()) {
            return new Way(target, null, null, null, routing, null, null, false);
        }
        ServiceRef service = Collections.min(
                rule.services(),
                Comparator.comparing((ServiceRef each) -> !each.name().equals(named))
                        .thenComparing(
                                each -> rule.services().size() > 1 && find(each).isPresent()));
        boolean throughClusterIp = find(service)
                .filter(found -> routing.annotated(found, "service-upstream|nativelb", "true"))
                .isPresent();
        List<Service> controllers = Controllers.of(rule.source(), exposed).stream()
                .filter(each -> !DiagnosisInput.qualifiedNameOf(each).equals(service.qualifiedName()))
                .toList();
        List<Way> addressed = shared(owners, controllers);
        List<Way> entries = !addressed.isEmpty()
                ? addressed
                : controllers.stream()
                        .flatMap(controller -> behindABalancer(controller).stream())
                        .toList();
        Way entry = entries.size() == 1 ? entries.getFirst() : null;
        return new Way(
                target,
                service,
                throughClusterIp ? Destination.ClusterIP : Destination.Backend,
                null,
                routing,
                entry == null
                        ? null
                        : new Way(target, entry.service(), entry.to(), entry.place(), null, null, null, true),
                entry != null
                        ? null
                        : entries.isEmpty()
                                ? "no NodePort or LoadBalancer Service of the route's controller was found"
                                : "%d Services could be the controller's, and neither the route's status nor the address tells which"
                                        .formatted(entries.size()),
                false);
    }

    /** The URL's address is none that the API knows, so its port or its scheme picks the controller's port. */
    private Optional<Way> behindABalancer(Service controller) {
        int usual = target.tls() ? 443 : 80;
        String names = target.tls() ? "https|websecure" : "http|http2|web";
        return Stream.<Predicate<ServicePort>>of(
                        port -> port.getPort().equals(target.portNumber()),
                        port -> port.getPort() == usual,
                        port -> String.valueOf(port.getName()).matches(names),
                        port -> port.getPort() == 80)
                .flatMap(fits -> controller.getSpec().getPorts().stream().filter(fits))
                .findFirst()
                .map(port -> Way.direct(
                        target, controller, new IntOrString(port.getPort()), Destination.LoadBalancer, null));
    }
}
