package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.route.RouteRule;
import dev.flushpoint.diagnosis.route.Routing;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServicePortBuilder;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a target leads to a Service.
 *
 * @param service with the port that is asked for, if one is; null if the target leads to none
 * @param to the kind of address that the client connects to; null if only the Service was named
 * @param place the backend's host name or address, or the node, that the target stands for
 * @param routing set if the request goes through an ingress controller
 * @param entry the way to that controller's own Service, if that was found
 * @param problem why there is no Service or no entry
 * @param toController whether this is such a way to a controller
 */
public record Way(
        Target target,
        @Nullable ServiceRef service,
        @Nullable Destination to,
        @Nullable String place,
        @Nullable Routing routing,
        @Nullable Way entry,
        @Nullable String problem,
        boolean toController) {
    public static Way direct(Target target, ServiceRef service, @Nullable Destination to, @Nullable String place) {
        return new Way(target, service, to, place, null, null, null, false);
    }

    public static Way direct(
            Target target, Service service, @Nullable IntOrString port, Destination to, @Nullable String place) {
        ServiceRef ref = new ServiceRef(service.getMetadata().getNamespace(), DiagnosisInput.nameOf(service), port);
        return direct(target, ref, to, place);
    }

    public static Way none(Target target, String problem) {
        return new Way(target, null, null, null, null, null, problem, false);
    }

    /** Whether the client's address is one for clients outside the cluster. */
    public boolean entersFromOutside() {
        if (entry != null) {
            return entry.entersFromOutside();
        }
        return routing != null
                || to == Destination.NodePort
                || to == Destination.LoadBalancer
                || to == Destination.HealthCheck;
    }

    /** The Service's ports that are asked for. Empty if it has no such port. */
    public List<ServicePort> portsOf(Service found) {
        IntOrString asked = service == null ? null : service.port();
        List<ServicePort> all = found.getSpec().getPorts();
        if (asked == null) {
            return target.path() == null || all.isEmpty()
                    ? all
                    : List.of(Collections.min(all, Comparator.comparingInt(Way::httpRank)));
        }
        if (routing != null || to != Destination.Backend || asked.getIntVal() == null) {
            return all.stream()
                    .filter(port -> port.getPort().equals(asked.getIntVal())
                            || asked.getValue().equals(port.getName()))
                    .toList();
        }
        // Nothing translates the port of a connection to a pod's own address, and the Service need not list it.
        List<ServicePort> listed =
                all.stream().filter(port -> asked.equals(port.getTargetPort())).toList();
        boolean mistaken = all.stream()
                .anyMatch(port -> port.getPort().equals(asked.getIntVal())
                        && port.getTargetPort().getIntVal() != null);
        return !listed.isEmpty() || mistaken
                ? listed
                : List.of(new ServicePortBuilder()
                        .withProtocol("TCP")
                        .withPort(asked.getIntVal())
                        .withTargetPort(asked)
                        .build());
    }

    private static int httpRank(ServicePort port) {
        boolean named =
                (port.getName() + " " + port.getAppProtocol()).matches(".*\\b(http|web)\\b.*") || port.getPort() == 80;
        return !port.getProtocol().equals("TCP") ? 2 : named ? 0 : 1;
    }

    /** The rule that takes the request, if it goes through an ingress controller. */
    public Optional<RouteRule> rule() {
        return Optional.ofNullable(routing).map(Routing::selected);
    }

    /** Where its diagnosis belongs. Without a Service, that is where the rule that comes nearest is. */
    public Optional<String> namespace() {
        return Optional.ofNullable(service)
                .map(ServiceRef::namespace)
                .or(() -> Stream.concat(
                                rule().stream(), Stream.ofNullable(routing).flatMap(found -> found.nearest().stream()))
                        .map(rule -> rule.source().namespace())
                        .findFirst());
    }
}
