package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Found;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.request.Addresses;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Checks the way into the cluster: the host's name, the certificate, the balancer's address, and each node's ports. */
public final class EntryCheck extends Check {
    private final FindingType hostNotResolved =
            error("HostNotResolved", "The host's name does not resolve on the plugin's machine.");
    private final FindingType balancerPending =
            error("BalancerHasNoAddress", "No balancer has been set up for this LoadBalancer Service.");

    public EntryCheck() {
        codes.addAll(Certificates.CODES);
        codes.addAll(NodePorts.CODES);
    }

    @Override
    public boolean applies(DiagnosisInput input) {
        Request request = input.request();
        return request.throughController()
                || request.origin() == Request.Origin.Outside
                || !request.nodes().isEmpty()
                || request.target().tls();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        Request request = input.request();
        List<String> extent = new ArrayList<>();
        OutsideView outside = request.outside();
        if (!request.way().toController()) {
            if (outside != null && outside.addresses().isEmpty() && request.origin() != Request.Origin.Pod) {
                report.add(
                        hostNotResolved.unless(true),
                        "%s has no address there".formatted(request.target().name()),
                        "If clients cannot resolve it either, create its DNS record. If only this machine cannot, add --resolve HOST:PORT:ADDRESS.");
            }
            request.fromOutside().stream()
                    .map(Requests::address)
                    .distinct()
                    .limit(3)
                    .reduce((one, other) -> one + " and " + other)
                    .ifPresent(extent::add);
            new Certificates(input, report).run().ifPresent(extent::add);
        }
        DiagnosisStatus controller = request.controller();
        if (controller != null) {
            replay(input, controller, report, hop -> hop != Hop.Request);
            controller.checked().stream()
                    .filter(each -> each.hop() == Hop.Entry)
                    .forEach(each -> extent.add(each.extent()));
        } else if (request.throughController()) {
            report.skip(
                    null,
                    "the nodes' ports were not tried, since " + request.way().problem());
        } else if (request.origin() != Request.Origin.Pod) {
            direct(input, report).ifPresent(extent::add);
        }
        if (!extent.isEmpty()) {
            report.checked(String.join("; ", extent));
        }
    }

    private Optional<String> direct(DiagnosisInput input, Report report) {
        Request request = input.request();
        if (input.spec().getType().equals("LoadBalancer")
                && Addresses.ofBalancer(requireNonNull(input.found())).isEmpty()
                && request.way().place() == null) {
            boolean needed = request.origin() == Request.Origin.Outside && !request.worksFromOutside();
            report.add(
                    needed
                            ? balancerPending.unless(!request.fromOutside().isEmpty()
                                    && request.fromOutside().stream()
                                            .allMatch(sent -> sent.ending().connected()))
                            : balancerPending.asWarning(),
                    "status.loadBalancer of %s is empty".formatted(input.qualifiedName()),
                    "`kubectl describe service` shows the balancer controller's Events. Without a cloud, the cluster needs such a controller.");
        }
        if (request.origin() == Request.Origin.Outside && new IntendedDrops(input, report).fromOutside()) {
            return Optional.empty();
        }
        return request.nodes().isEmpty() && request.inside() ? Optional.empty() : new NodePorts(input, report).run();
    }

    /** Reports what was found about the ingress controller's own Service. */
    static boolean replay(DiagnosisInput input, DiagnosisStatus controller, Report report, Predicate<Hop> hops) {
        String service = requireNonNull(
                        requireNonNull(input.request().way().entry()).service())
                .qualifiedName();
        List<Found> found = controller.findings().stream()
                .filter(each -> each.hop() != null && hops.test(each.hop()) && each.severity() != Severity.Info)
                .toList();
        found.forEach(each -> report.add(
                new FindingType(each.code(), each.severity(), each.message(), false),
                "on the way to the ingress controller's Service %s, %s".formatted(service, each.evidence()),
                each.remedy()));
        if (hops.test(Hop.Entry)) {
            controller.notChecked().stream()
                    .filter(each -> each.check().equals(Hop.Entry.name()))
                    .forEach(each -> report.skip(each.node(), each.reason()));
            if (Condition.find(controller.conditions(), ConditionType.Ready)
                    .filter(ready -> ready.status() == Condition.Status.Unknown)
                    .isPresent()) {
                report.missing(
                        null, "the way to the ingress controller is in doubt (%s)".formatted(controller.headline()));
            }
        }
        return found.stream().anyMatch(each -> each.severity() == Severity.Error);
    }
}
