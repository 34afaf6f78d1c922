package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Proxy;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.LostArrival;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reports the connections from other hosts to the nodes' NodePorts and health check ports. */
record NodePorts(DiagnosisInput input, Check.Report report) {
    private static final FindingType UNTRACED = FindingType.error(
            "NodePortUnreachable",
            "A node's NodePort or health check port does not answer other hosts, and no trace shows why.");

    static final List<FindingType> CODES = List.of(UNTRACED);

    /** Returns what was seen to work. */
    Optional<String> run() {
        List<Seen> probes = ProbeResults.offNode(input);
        List<Seen> failed = probes.stream().filter(Seen::failed).toList();
        Optional<LostArrival> lost = LostArrival.in(input);
        DepartedBackends departed = DepartedBackends.of(input);
        boolean refusedOrUntraced = lost.map(LostArrival::cause)
                .or(() -> TraceReader.read(input, failed).map(TraceReader.Result::cause))
                .map(cause -> cause.kind() == Cause.Kind.ConnectionRefused)
                .orElse(true);
        if (!failed.isEmpty()
                && refusedOrUntraced
                && failed.stream()
                        .allMatch(seen -> seen.to() == Destination.NodePort && departed.explain(seen.probe()))) {
            departed.report(report, UNTRACED, text(failed.getFirst()));
        } else if (lost.isPresent()) {
            Cause cause = lost.get().cause();
            report.add(
                    PodConnections.code(cause.kind()).unless(!lost.get().certain()),
                    List.of(lost.get().trace().ending(), lost.get().text()),
                    cause.remedyOn(lost.get().node()));
        } else if (!failed.isEmpty()) {
            reportFailures(probes, failed);
        } else if (probes.isEmpty()) {
            untried(
                    "no other node tried a NodePort: that needs a TCP NodePort, a second node with an agent, and backends that are pods of this namespace");
        }
        if (input.request().nodesStandIn() && !probes.isEmpty()) {
            report.skip(
                    null,
                    "no request came from outside, so nodes stood in, and a balancer in front of them was not tried");
        }
        return Stream.of(Destination.NodePort, Destination.HealthCheck)
                .flatMap(to -> extent(probes, to).stream())
                .reduce((one, other) -> one + " and " + other)
                .map(text -> text + ", from another node");
    }

    private Optional<String> extent(List<Seen> probes, Destination to) {
        List<PodProbe> worked = probes.stream()
                .map(Seen::probe)
                .filter(probe -> probe.to() == to && !probe.result().failed())
                .toList();
        return Optional.of("%s %s on %d of %d nodes"
                        .formatted(
                                to == Destination.NodePort ? "NodePort" : "health check port",
                                Text.some(worked.stream()
                                        .map(probe -> String.valueOf(Addresses.portOf(probe.address())))
                                        .distinct()
                                        .toList()),
                                worked.stream()
                                        .map(probe -> Addresses.ipOf(probe.address()))
                                        .distinct()
                                        .count(),
                                input.request().nodes().size()))
                .filter(_ -> !worked.isEmpty());
    }

    /** It makes the result Unknown only if the client comes from outside, and was not seen to get through. */
    private void untried(String why) {
        report.notChecked(null, why, input.request().nodesStandIn());
    }

    private void reportFailures(List<Seen> probes, List<Seen> failed) {
        Request request = input.request();
        boolean lost = request.fromOutside().stream().anyMatch(Requests::mayBeLost);
        Optional<TraceReader.Result> traced = TraceReader.read(input, failed);
        Cause cause = traced.map(TraceReader.Result::cause).orElse(null);
        Destination to = failed.getFirst().to();
        String summary =
                String.join(", ", Text.first(3, failed.stream().map(this::text).toList()));
        boolean configured = cause == null
                ? failed.stream().allMatch(this::opensNoNodePorts)
                : cause.kind() == Cause.Kind.OutsideNodePortAddresses;
        if (configured && !lost && request.way().place() == null) {
            boolean allExplained = failed.stream()
                    .allMatch(seen -> opensNoNodePorts(seen)
                            || traced.filter(found -> found.isOf(seen)).isPresent());
            report.notChecked(
                    null,
                    "%s, as %s"
                            .formatted(summary, cause == null ? "kube-proxy's nodePortAddresses intend" : cause.what()),
                    request.nodesStandIn() || !allExplained);
            return;
        }
        boolean policy =
                to == Destination.NodePort && input.mayBeGuarded(null) && (cause == null || cause.couldBeAPolicy());
        boolean closedToNodes = probes.stream().filter(seen -> seen.to() == to).allMatch(failed::contains)
                && (cause == null
                        || cause.kind() == Cause.Kind.PacketLost
                        || cause.kind() == Cause.Kind.DroppedByChainPolicy);
        if (!lost && (policy || closedToNodes)) {
            untried("%s, as %s may intend for a node".formatted(summary, policy ? "a network policy" : "a firewall"));
            return;
        }
        List<String> evidence = new ArrayList<>(List.of(
                traced.map(found -> found.evidence(true)).orElseGet(() -> TraceReader.whyNone(input)), summary));
        if (policy) {
            evidence.add(
                    "NetworkPolicies select the backends, and must admit the balancer's and the nodes' addresses with an ipBlock: "
                            + Text.some(NetworkPolicyCheck.guarding(input).stream()
                                    .map(DiagnosisInput::nameOf)
                                    .toList()));
        }
        FindingType code = cause == null ? UNTRACED : PodConnections.code(cause.kind());
        boolean changing =
                to == Destination.NodePort && !lost && input.backends().stream().anyMatch(Pod::isMarkedForDeletion);
        boolean unused = !request.fromOutside().isEmpty()
                && !lost
                && (to == Destination.NodePort || request.way().to() == Destination.LoadBalancer);
        report.add(
                unused ? code.asWarning() : code.unless(changing || (traced.isPresent() && cause == null)),
                evidence,
                cause == null
                        ? "Ask an administrator about that node's firewall, and kube-proxy's nodePortAddresses."
                        : traced.orElseThrow().remedy());
    }

    private boolean opensNoNodePorts(Seen seen) {
        return seen.to() == Destination.NodePort
                && input.request()
                        .nodeAt(seen.probe().address())
                        .map(node -> input.proxies().get(node))
                        .map(Proxy::noNodePorts)
                        .isPresent();
    }

    private String text(Seen seen) {
        PodProbe probe = seen.probe();
        return "the %s %d of %s %s"
                .formatted(
                        probe.to() == Destination.NodePort ? "NodePort" : "health check port",
                        Addresses.portOf(probe.address()),
                        input.request().nodeAt(probe.address()).orElse(probe.address()),
                        probe.result() == PodProbe.Result.Refused
                                ? "refused " + seen.node()
                                : "did not answer " + seen.node());
    }
}
