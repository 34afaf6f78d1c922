package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.probe.FieldDrops;
import dev.flushpoint.diagnosis.probe.LostArrival;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.request.Addresses;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reports the drops that a field of the Service asks for. Each method returns whether it found one. */
record IntendedDrops(DiagnosisInput input, Check.Report report) {
    private static final FindingType INTERNAL = FindingType.error(
            "InternalTrafficPolicyDrops", "internalTrafficPolicy is Local, and the client's node has no backend.");
    private static final FindingType EXTERNAL = FindingType.error(
            "ExternalTrafficPolicyDrops",
            "externalTrafficPolicy is Local, and the client's connections arrive at a node that has no backend.");
    private static final FindingType RANGES =
            FindingType.error("SourceRangesDrop", "loadBalancerSourceRanges does not include the client's address.");

    static final List<FindingType> CODES = List.of(INTERNAL, EXTERNAL, RANGES);

    private static final String INTENDED = "This may be intended. If not, ";

    boolean fromPods() {
        Way way = input.request().way();
        boolean usesClusterIp = input.request().translated()
                && (way.routing() != null || !way.entersFromOutside())
                && !input.headless();
        List<String> stranded = input.clients().pods().stream()
                .filter(pod ->
                        usesClusterIp && input.dropsFromInside(pod.getSpec().getNodeName()))
                .map(pod -> "%s runs on %s, and the backends on %s"
                        .formatted(
                                DiagnosisInput.qualifiedNameOf(pod),
                                pod.getSpec().getNodeName(),
                                Text.some(input.readyNodes())))
                .toList();
        report.add(
                INTERNAL, stranded, INTENDED + "run a backend on every node, or set internalTrafficPolicy to Cluster.");
        if (!stranded.isEmpty()) {
            return true;
        }
        FieldDrops fields = new FieldDrops(input);
        List<Seen> probes = ProbeResults.of(input);
        Optional<String> node = probes.stream()
                .flatMap(seen -> fields.atNodeWithoutBackend(seen).stream())
                .findFirst();
        if (node.isPresent()) {
            return atNode(node.get(), "the connection went to " + node.get());
        }
        for (Seen seen : probes) {
            if (fields.outsideSourceRanges(seen)) {
                return ranges(
                        DiagnosisInput.ips(requireNonNull(seen.pod())).collect(Collectors.joining(" and ")),
                        seen.text(true),
                        "use the Service's name from inside the cluster, or add the pods' range: kube-proxy enforces the ranges for pods too.");
            }
        }
        return false;
    }

    boolean fromOutside() {
        Request request = input.request();
        String place = request.way().place();
        if (place != null && input.dropsFromOutside(place) && !request.worksFromOutside()) {
            return atNode(place, "the address is that of " + place);
        }
        Optional<LostArrival> lost = LostArrival.in(input).filter(LostArrival::certain);
        if (lost.filter(found -> input.dropsFromOutside(found.node())
                        && !Objects.equals(
                                input.spec().getHealthCheckNodePort(),
                                Addresses.portOf(found.trace().probe().address())))
                .isPresent()) {
            return atNode(lost.get().node(), lost.get().text());
        }
        Tally sent = new Tally(request.fromOutside());
        return Optional.ofNullable(request.outside())
                .map(OutsideView::source)
                .filter(source -> request.way().to() == PodProbe.Destination.LoadBalancer
                        && sent.every(each -> !each.ending().connected())
                        && new FieldDrops(input).keepsOut(source))
                .map(source -> ranges(
                        source + ", unless NAT changes it on the way",
                        sent.text("connection"),
                        "add that address to the ranges."))
                .orElse(false);
    }

    private boolean atNode(String node, String seen) {
        List<String> without = Stream.concat(Stream.of(node), input.request().nodes().keySet().stream())
                .filter(input::dropsFromOutside)
                .distinct()
                .toList();
        Integer health = input.spec().getHealthCheckNodePort();
        report.add(
                EXTERNAL,
                List.of(
                        seen,
                        "there is no backend on %s, only on %s"
                                .formatted(Text.some(without), Text.some(input.readyNodes()))),
                INTENDED
                        + (health == null
                                ? "use only the nodes that have a backend"
                                : "have the balancer check port %d of each node".formatted(health))
                        + ", or set externalTrafficPolicy to Cluster, which hides the client's address from the backends.");
        return true;
    }

    private boolean ranges(String source, String seen, String remedy) {
        report.add(
                RANGES,
                List.of(
                        "the ranges are %s, and the client's address is %s"
                                .formatted(Text.some(new FieldDrops(input).sourceRanges()), source),
                        seen),
                INTENDED + remedy);
        return true;
    }
}
