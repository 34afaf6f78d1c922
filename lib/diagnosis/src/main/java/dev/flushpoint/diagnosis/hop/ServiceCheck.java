package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.EditDistance;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Service;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks that the Service exists, and has the port that is asked for. */
public final class ServiceCheck extends Check {
    private final FindingType serviceNotFound =
            error("ServiceNotFound", "There is no Service of that name in the namespace.");
    private final FindingType servicePortNotFound =
            error("ServicePortNotFound", "The client asks for a port that does not lead to the Service's backends.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        Way way = input.request().way();
        Service found = input.found();
        if (found == null) {
            List<String> near = EditDistance.nearest(input.name(), input.serviceNames());
            Stream<String> routes = way.rule()
                    .map(rule -> Stream.of(rule.describe()))
                    .orElseGet(() ->
                            input.routes().leadingTo(input.qualifiedName()).map("%s leads to it"::formatted));
            String absent = "%s has %d Services, and none is named '%s'"
                    .formatted(input.namespace(), input.serviceNames().size(), input.name());
            report.add(
                    serviceNotFound,
                    Stream.concat(routes, Stream.of(absent)).toList(),
                    near.isEmpty()
                            ? "Choose one from 'kubectl get services -n %s'.".formatted(input.namespace())
                            : "Did you mean %s?".formatted(String.join(" or ", near)));
            return;
        }
        String ports = input.spec().getPorts().stream()
                .map(port -> "%d/%s > %s"
                        .formatted(
                                port.getPort(),
                                port.getProtocol(),
                                port.getTargetPort().getValue()))
                .limit(6)
                .collect(Collectors.joining(", "));
        IntOrString asked = requireNonNull(way.service()).port();
        // The hop Ingress reports a route's port.
        if (asked != null
                && way.routing() == null
                && !input.external()
                && way.portsOf(found).isEmpty()) {
            report.add(
                    servicePortNotFound,
                    "port %s is asked for, and %s has %s".formatted(asked.getValue(), input.qualifiedName(), ports),
                    input.request().translated()
                            ? "Use the Service's port, and not its targetPort, or add the port to the Service."
                            : "Use the targetPort: nothing translates the port of a headless Service's name, or of a pod's own address.");
        }
        report.checked("%s, %s%s"
                .formatted(input.qualifiedName(), input.spec().getType(), ports.isEmpty() ? "" : ", " + ports));
    }
}
