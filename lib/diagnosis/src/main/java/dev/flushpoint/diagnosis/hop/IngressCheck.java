package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.networking.v1.HTTPIngressPath;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressServiceBackend;
import io.fabric8.kubernetes.api.model.networking.v1.ServiceBackendPort;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Checks that each Ingress and Gateway API route that leads to the Service has a valid class and port. */
public final class IngressCheck extends Check {
    private final FindingType ingressClassNotFound =
            error("IngressClassNotFound", "An Ingress names a class that does not exist, so no controller serves it.");
    private final FindingType ingressHasNoClass =
            warning("IngressHasNoClass", "An Ingress names no class, and the cluster has no default one.");
    private final FindingType ingressPortNotFound =
            error("IngressPortNotFound", "An Ingress routes to a port that the Service does not have.");

    public IngressCheck() {
        codes.addAll(GatewayRoutes.CODES);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (input.clients().asked()) {
            report.skip(null, "a pod reaches the Service without an Ingress or a Gateway");
        } else {
            checkIngresses(input, report);
            GatewayRoutes.report(input, report);
        }
    }

    private void checkIngresses(DiagnosisInput input, Report report) {
        List<String> classes =
                input.ingressClasses().stream().map(DiagnosisInput::nameOf).toList();
        String remedy = classes.isEmpty()
                ? "The cluster has no IngressClass: ask an administrator for an ingress controller."
                : "Set ingressClassName to one of: " + String.join(", ", classes) + ".";
        boolean hasDefault = input.ingressClasses().stream()
                .map(each -> each.getMetadata().getAnnotations().get("ingressclass.kubernetes.io/is-default-class"))
                .anyMatch("true"::equals);
        List<String> unknownClass = new ArrayList<>();
        List<String> noClass = new ArrayList<>();
        List<String> unknownPort = new ArrayList<>();
        for (Ingress ingress : input.ingresses()) {
            String name = DiagnosisInput.nameOf(ingress);
            String type = ingress.getSpec().getIngressClassName();
            List<ServiceBackendPort> ports = ports(ingress, input.name()).toList();
            if (ports.isEmpty()) {
                continue;
            }
            boolean annotated = ingress.getMetadata().getAnnotations().containsKey("kubernetes.io/ingress.class");
            if (type != null && !classes.contains(type)) {
                unknownClass.add("%s has the class '%s'".formatted(name, type));
            } else if (type == null && !hasDefault && !annotated && !hasAddress(ingress)) {
                noClass.add(name);
            }
            for (ServiceBackendPort port : ports) {
                Object wanted = port.getName() == null ? port.getNumber() : port.getName();
                boolean known = input.spec().getPorts().stream()
                        .anyMatch(own -> own.getPort().equals(port.getNumber()) || wanted.equals(own.getName()));
                if (!known && !input.external()) {
                    unknownPort.add("%s routes to port %s".formatted(name, wanted));
                }
            }
        }
        report.add(ingressClassNotFound, unknownClass, remedy);
        report.add(ingressHasNoClass, noClass, remedy);
        report.add(ingressPortNotFound, unknownPort, "Use the Service's port there, and not its targetPort.");
    }

    private static Stream<ServiceBackendPort> ports(Ingress ingress, String service) {
        var routed = ingress.getSpec().getRules().stream()
                .flatMap(rule -> Stream.ofNullable(rule.getHttp()))
                .flatMap(http -> http.getPaths().stream())
                .map(HTTPIngressPath::getBackend);
        return Stream.concat(Stream.ofNullable(ingress.getSpec().getDefaultBackend()), routed)
                .flatMap(backend -> Stream.ofNullable(backend.getService()))
                .filter(backend -> backend.getName().equals(service))
                .map(IngressServiceBackend::getPort)
                // With this name, AWS's controller takes the backends from the annotation
                // alb.ingress.kubernetes.io/actions.NAME.
                .filter(port -> !"use-annotation".equals(port.getName()));
    }

    /** Some controllers, such as GKE's, serve an Ingress that has no class. */
    private static boolean hasAddress(Ingress ingress) {
        return ingress.getStatus() != null
                && ingress.getStatus().getLoadBalancer() != null
                && !ingress.getStatus().getLoadBalancer().getIngress().isEmpty();
    }
}
