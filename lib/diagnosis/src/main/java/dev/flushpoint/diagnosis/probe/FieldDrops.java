package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.request.Addresses;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The drops that a field of the Service asks for. */
public record FieldDrops(DiagnosisInput input) {
    /** Whether a field explains this failure, so that there is nothing to trace. */
    public boolean explain(Seen seen) {
        return atNodeWithoutBackend(seen).isPresent() || outsideSourceRanges(seen);
    }

    /** The node whose NodePort did not answer because of externalTrafficPolicy. */
    public Optional<String> atNodeWithoutBackend(Seen seen) {
        PodProbe probe = seen.probe();
        return input.request()
                .nodeAt(probe.address())
                .filter(node -> probe.to() == PodProbe.Destination.NodePort
                        && probe.result().failed()
                        && !node.equals(seen.node())
                        && input.dropsFromOutside(node));
    }

    public boolean outsideSourceRanges(Seen seen) {
        PodProbe probe = seen.probe();
        return probe.to() == PodProbe.Destination.LoadBalancer
                && probe.result().failed()
                && Stream.ofNullable(seen.pod())
                        .flatMap(pod -> DiagnosisInput.ips(pod, Family.of(Addresses.ipOf(probe.address()))))
                        .anyMatch(this::keepsOut);
    }

    public boolean keepsOut(String source) {
        return !sourceRanges().isEmpty()
                && sourceRanges().stream().noneMatch(range -> Addresses.inRange(range, InetAddress.ofLiteral(source)));
    }

    /** The API server lets a range have spaces around it. */
    public List<String> sourceRanges() {
        return input.spec().getLoadBalancerSourceRanges().stream()
                .map(String::strip)
                .toList();
    }
}
