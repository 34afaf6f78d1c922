package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.PolicyEvaluator;
import dev.flushpoint.diagnosis.input.PolicyEvaluator.Connection;
import dev.flushpoint.diagnosis.input.PolicyEvaluator.Denial;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Evaluates the NetworkPolicies for one client's connections to the Service's backends and to the cluster DNS. */
public record ClientPolicies(DiagnosisInput input, Pod client) {

    /** Those of the DNS queries hold only if these go to the cluster DNS's pods, which a probe has to show. */
    public Stream<Denial> denials() {
        boolean asks = input.request().looksUpAName() && Clients.asksClusterDns(client);
        return asks ? Stream.concat(serviceDenials(), clusterDnsDenials()) : serviceDenials();
    }

    public Stream<Denial> serviceDenials() {
        return input.spec().getPorts().stream()
                .flatMap(this::toBackends)
                .flatMap(connection -> evaluate(connection).stream());
    }

    /** Whether or not the client asks the cluster DNS. */
    Stream<Denial> clusterDnsDenials() {
        return toDns().flatMap(connection -> evaluate(connection).stream());
    }

    /** Whether a program on the client's node answers its queries. */
    private boolean asksItsNode() {
        return ProbeResults.clientViews(input).stream()
                .anyMatch(view -> view.pod().equals(client) && view.view().nodeLocalDns() != null);
    }

    /** The denial of a probe's connection. If its backend is not known, every one that it could be must be denied. */
    public Optional<Denial> denial(PodProbe probe) {
        InetAddress address = Addresses.ipOf(probe.finalAddress());
        int port = Addresses.portOf(probe.finalAddress());
        Stream<Connection> possible = switch (probe.to()) {
            case DNS ->
                input.clients().isDnsServer(probe.address()) && (probe.backend() != null || !asksItsNode())
                        ? toDns()
                        // Another Service's address is translated before a policy sees it, so nothing is known of that.
                        : Stream.of(new Connection(client, null, address, port, probe.protocol()))
                                .filter(_ -> probe.backend() == null
                                        && probe.result().failed());
            case Backend ->
                input
                        .podAt(probe.address())
                        // What a pod sends to its own address never leaves it.
                        .filter(pod ->
                                !DiagnosisInput.qualifiedNameOf(pod).equals(DiagnosisInput.qualifiedNameOf(client)))
                        .map(pod -> new Connection(client, pod, address, port, probe.protocol()))
                        .stream();
            case HealthCheck -> Stream.empty();
            case ClusterIP, NodePort, LoadBalancer ->
                input.ports(probe.protocol()).stream()
                        .filter(own -> Objects.equals(
                                probe.to() == PodProbe.Destination.NodePort ? own.getNodePort() : own.getPort(),
                                Addresses.portOf(probe.address())))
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
        return Optional.ofNullable(input.clients().dnsService()).map(Service::getSpec).stream()
                .flatMap(dns -> dns.getPorts().stream()
                        .filter(port -> port.getProtocol().equals("UDP"))
                        .flatMap(port -> input.clients().dnsPods().stream()
                                .flatMap(pod -> DiagnosisInput.targetPort(port, pod).stream()
                                        .flatMap(number -> connections(pod, number, "UDP", dns.getIpFamilies())))));
    }

    private Stream<Connection> connections(Pod server, int port, String protocol, List<String> families) {
        return DiagnosisInput.ips(server, families)
                .map(ip -> new Connection(client, server, InetAddress.ofLiteral(ip), port, protocol));
    }

    private Optional<Denial> evaluate(Connection connection) {
        return new PolicyEvaluator(input.clients().namespaces()).denial(connection);
    }
}
