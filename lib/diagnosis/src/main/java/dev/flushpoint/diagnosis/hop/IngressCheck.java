package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.route.RouteInput;
import dev.flushpoint.diagnosis.route.RouteRules;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import java.util.ArrayList;
import java.util.List;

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
    public boolean applies(DiagnosisInput input) {
        Request request = input.request();
        return request.throughController()
                || (request.origin() == Request.Origin.Cluster && request.way().to() == null);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> names = new ArrayList<>(checkIngresses(input, report));
        names.addAll(new GatewayRoutes(input, report).run());
        String hint = input.request().throughController() ? "" : "; give a URL to send a request that way";
        String where = input.routes().ownNamespaceOnly() ? " in this namespace" : "";
        report.checked(
                names.isEmpty()
                        ? "no Ingress or route%s leads here".formatted(where)
                        : "the class, port and status of %s%s".formatted(Text.some(names), hint));
    }

    /** Returns those that lead to the Service. */
    private List<String> checkIngresses(DiagnosisInput input, Report report) {
        List<String> names = new ArrayList<>();
        List<String> classes = input.routes().ingressClasses().stream()
                .map(DiagnosisInput::nameOf)
                .toList();
        String remedy = classes.isEmpty()
                ? "The cluster has no IngressClass: ask an administrator for an ingress controller."
                : "Set ingressClassName to one of: " + String.join(", ", classes) + ".";
        boolean hasDefault = input.routes().ingressClasses().stream().anyMatch(RouteRules::isDefault);
        List<String> unknownClass = new ArrayList<>();
        List<String> noClass = new ArrayList<>();
        List<String> unknownPort = new ArrayList<>();
        for (Ingress ingress : input.routes().ingresses()) {
            String name = DiagnosisInput.nameOf(ingress);
            String type = ingress.getSpec().getIngressClassName();
            List<ServiceRef> references = GatewayRoutes.used(input, RouteInput.servicesOf(ingress));
            if (references.isEmpty()) {
                continue;
            }
            names.add("Ingress " + name);
            boolean annotated = ingress.getMetadata().getAnnotations().containsKey("kubernetes.io/ingress.class");
            if (type != null && !classes.contains(type)) {
                unknownClass.add("%s has the class '%s'".formatted(name, type));
            } else if (type == null
                    && !hasDefault
                    && !annotated
                    && RouteRules.addressesOf(ingress).isEmpty()) {
                // Some controllers, such as GKE's, serve an Ingress that has no class, and give it an address.

                noClass.add(name);
            }
            GatewayRoutes.unknownPorts(input, references)
                    .forEach(port -> unknownPort.add("%s routes to port %s".formatted(name, port)));
        }
        report.add(ingressClassNotFound, unknownClass, remedy);
        report.add(ingressHasNoClass, noClass, remedy);
        report.add(ingressPortNotFound, unknownPort, "Use the Service's port there, and not its targetPort.");
        return names;
    }
}
