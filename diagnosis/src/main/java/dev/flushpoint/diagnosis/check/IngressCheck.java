package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import io.fabric8.kubernetes.api.model.networking.v1.HTTPIngressPath;
import io.fabric8.kubernetes.api.model.networking.v1.Ingress;
import io.fabric8.kubernetes.api.model.networking.v1.IngressServiceBackend;
import io.fabric8.kubernetes.api.model.networking.v1.ServiceBackendPort;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Checks that each Ingress that routes to the Service has a valid class and port. */
public final class IngressCheck extends Check {
    private static final FindingType CLASS_MISSING = FindingType.error(
            "IngressClassNotFound", "An Ingress names a class that does not exist, so no controller serves it.");
    private static final FindingType NO_CLASS =
            FindingType.warning("IngressHasNoClass", "An Ingress names no class, and the cluster has no default one.");
    private static final FindingType PORT =
            FindingType.error("IngressPortNotFound", "An Ingress routes to a port that the Service does not have.");

    public IngressCheck() {
        super(Hop.Ingress, Set.of(Hop.Service), Source.Api, CLASS_MISSING, NO_CLASS, PORT);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<Ingress> routing = input.ingresses().stream()
                .filter(ingress -> ports(ingress, input.name()).findAny().isPresent())
                .toList();
        List<String> classes =
                input.ingressClasses().stream().map(DiagnosisInput::nameOf).toList();
        String remedy = classes.isEmpty()
                ? "The cluster has no IngressClass: ask an administrator for an ingress controller."
                : "Set ingressClassName to one of: " + String.join(", ", classes) + ".";
        report.add(
                CLASS_MISSING,
                routing.stream()
                        .filter(ingress -> ingress.getSpec().getIngressClassName() != null
                                && !classes.contains(ingress.getSpec().getIngressClassName()))
                        .map(ingress -> "%s has the class '%s'"
                                .formatted(
                                        DiagnosisInput.nameOf(ingress),
                                        ingress.getSpec().getIngressClassName()))
                        .toList(),
                remedy);
        boolean hasDefault = input.ingressClasses().stream()
                .anyMatch(each -> "true"
                        .equals(each.getMetadata()
                                .getAnnotations()
                                .get("ingressclass.kubernetes.io/is-default-class")));
        report.add(
                NO_CLASS,
                routing.stream()
                        .filter(ingress -> !hasDefault
                                && ingress.getSpec().getIngressClassName() == null
                                && !ingress.getMetadata().getAnnotations().containsKey("kubernetes.io/ingress.class"))
                        .map(DiagnosisInput::nameOf)
                        .toList(),
                remedy);
        report.add(
                PORT,
                routing.stream()
                        .flatMap(ingress -> ports(ingress, input.name())
                                .filter(wanted -> !input.external()
                                        && input.spec().getPorts().stream()
                                                .noneMatch(
                                                        port -> port.getPort().equals(wanted.getNumber())
                                                                || (wanted.getName() != null
                                                                        && wanted.getName()
                                                                                .equals(port.getName()))))
                                .map(wanted -> "%s routes to port %s"
                                        .formatted(
                                                DiagnosisInput.nameOf(ingress),
                                                wanted.getName() == null ? wanted.getNumber() : wanted.getName())))
                        .toList(),
                "Use the Service's port there, and not its targetPort.");
    }

    private static Stream<ServiceBackendPort> ports(Ingress ingress, String service) {
        return Stream.concat(
                        Stream.ofNullable(ingress.getSpec().getDefaultBackend()),
                        ingress.getSpec().getRules().stream()
                                .flatMap(rule -> Stream.ofNullable(rule.getHttp()))
                                .flatMap(http -> http.getPaths().stream())
                                .map(HTTPIngressPath::getBackend))
                .flatMap(backend -> Stream.ofNullable(backend.getService()))
                .filter(backend -> backend.getName().equals(service))
                .map(IngressServiceBackend::getPort);
    }
}
