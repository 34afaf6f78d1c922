package dev.flushpoint.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.PolicyEvaluator.Connection;
import dev.flushpoint.diagnosis.PolicyEvaluator.Denial;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServicePort;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Evaluates the NetworkPolicies for one client's connections to the Service's backends and to the cluster DNS. */
record ClientPolicies(DiagnosisInput input, Pod client) {

    Stream<Denial> serviceDenials() {
        return input.spec().getPorts().stream()
                .flatMap(this::toBackends)
                .flatMap(connection -> evaluate(connection).stream());
    }

    Stream<Denial> dnsDenials() {
        return toDns().filter(_ -> Clients.usesClusterDns(client)).flatMap(connection -> evaluate(connection).stream());
    }

    /** Whether any policy limits where the client may connect. */
    boolean limitEgress() {
        return requireNonNull(
                        input.clients().namespaces().get(client.getMetadata().getNamespace()))
                .policies()
                .stream()
                .anyMatch(policy -> policy.getSpec().getPolicyTypes().contains("Egress")
                        && Selectors.matchesAny(policy.getSpec().getPodSelector(), List.of(client)));
    }

    /** The denial of a probe's connection. If its backend is not known, every one that it could be must be denied. */
    Optional<Denial> denial(PodProbe probe) {
        InetAddress address = DiagnosisInput.ipOf(probe.finalAddress());
        int port = DiagnosisInput.portOf(probe.finalAddress());
        Stream<Connection> possible = switch (probe.to()) {
            case DNS ->
                input
                        .clients()
                        .dnsServer()
                        .filter(ip -> InetAddress.ofLiteral(ip).equals(DiagnosisInput.ipOf(probe.address())))
                        .stream()
                        .flatMap(_ -> toDns());
            case Backend ->
                input
                        .podAt(probe.address())
                        .map(pod -> new Connection(client, pod, address, port, probe.protocol()))
                        .stream();
            case ClusterIP, NodePort ->
                input.spec().getPorts().stream()
                        .filter(own -> own.getProtocol().equals(probe.protocol()))
                        .filter(own -> Objects.equals(
                                probe.to() == PodProbe.Destination.NodePort ? own.getNodePort() : own.getPort(),
                                DiagnosisInput.portOf(probe.address())))
                        .flatMap(this::toBackends);
        };
        List<Optional<Denial>> verdicts = possible.filter(connection -> probe.backend() == null
                        ? Family.of(connection.address()) == Family.of(address)
                        : connection.address().equals(address))
                .map(this::evaluate)
                .toList();
        return verdicts.isEmpty() || verdicts.contains(Optional.empty()) ? Optional.empty() : verdicts.getFirst();
    }

    private Stream<Connection> toBackends(ServicePort port) {
        List<String> families = input.spec().getIpFamilies();
        return input.readyBackends().stream()
                .flatMap(pod -> input.backendPort(port, pod).stream()
                        .flatMap(number -> connections(pod, number, port.getProtocol(), families)));
    }

    private Stream<Connection> toDns() {
        return Optional.ofNullable(input.clients().dnsService()).stream()
                .flatMap(service -> service.getSpec().getPorts().stream()
                        .filter(port -> port.getProtocol().equals("UDP"))
                        .flatMap(port -> input.clients().dnsPods().stream()
                                .flatMap(pod -> DiagnosisInput.targetPort(port, pod).stream()
                                        .flatMap(number -> connections(
                                                pod,
                                                number,
                                                "UDP",
                                                service.getSpec().getIpFamilies())))));
    }

    private Stream<Connection> connections(Pod server, int port, String protocol, List<String> families) {
        return DiagnosisInput.ips(server)
                .map(InetAddress::ofLiteral)
                .filter(address -> families.contains(Family.of(address).name()))
                .map(address -> new Connection(client, server, address, port, protocol));
    }

    private Optional<Denial> evaluate(Connection connection) {
        return new PolicyEvaluator(input.clients().namespaces()).denial(connection);
    }
}
