package dev.flushpoint.diagnosis.input;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Family;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.networking.v1.IPBlock;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPeer;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPort;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether NetworkPolicies allow one connection between two pods. Where Kubernetes leaves the answer to the CNI,
 * the lenient one is taken: a pod on the host's network is not isolated, and selectors and ipBlocks match any pod.
 *
 * @param namespaces must hold both pods' namespaces
 */
public record PolicyEvaluator(Map<String, NamespaceInput> namespaces) {
    private static final String EGRESS = "Egress";
    private static final String INGRESS = "Ingress";

    /**
     * @param server null if it is not a pod, as a node's DNS cache is not. Only an ipBlock can allow that.
     * @param address the server's address, whose family the client then uses too
     */
    public record Connection(Pod client, @Nullable Pod server, InetAddress address, int port, String protocol) {
        /** Null for a server that is no pod. */
        @Nullable
        Pod peer(boolean egress) {
            return egress ? server : client;
        }

        Pod subject(boolean egress) {
            return egress ? client : requireNonNull(server);
        }
    }

    /** @param policies those that select the pod for this direction, as NAMESPACE/NAME. None allows the connection. */
    public record Denial(Connection connection, boolean egress, List<String> policies) {
        public String text() {
            Pod peer = connection.peer(egress);
            return "the NetworkPolicy %s selects %s for %s, and no rule allows %s port %d %s %s"
                    .formatted(
                            String.join(" and ", policies),
                            DiagnosisInput.qualifiedNameOf(connection.subject(egress)),
                            egress ? "egress" : "ingress",
                            connection.protocol(),
                            connection.port(),
                            egress ? "to" : "from",
                            peer == null
                                    ? connection.address().getHostAddress()
                                    : DiagnosisInput.qualifiedNameOf(peer));
        }

        public String remedy() {
            Pod peer = connection.peer(egress);
            String whom = peer == null
                    ? "an ipBlock that holds %s, since a pod selector does not match that server"
                            .formatted(connection.address().getHostAddress())
                    : "the %s's pods in the namespace %s"
                            .formatted(
                                    egress ? "server" : "client",
                                    peer.getMetadata().getNamespace());
            return "Add an %s rule to %s that allows %s port %d %s %s."
                    .formatted(
                            egress ? "egress" : "ingress",
                            policies.getFirst(),
                            connection.protocol(),
                            connection.port(),
                            egress ? "to" : "from",
                            whom);
        }
    }

    /** One rule of either direction. */
    private record Rule(List<NetworkPolicyPeer> peers, List<NetworkPolicyPort> ports) {}

    /**
     * Says which policy denies a connection to a Service's backend, for a caller that may not read the backend pod. The
     * pod is taken to have the selector's labels and no others.
     */
    public Optional<String> denial(Pod client, Service service, InetSocketAddress backend, String protocol) {
        List<ContainerPort> named = service.getSpec().getPorts().stream()
                .filter(port -> port.getProtocol().equals(protocol))
                .flatMap(port -> Stream.of(port.getName(), port.getTargetPort().getStrVal()))
                .map(name -> new ContainerPort(backend.getPort(), null, null, name, protocol))
                .toList();
        Pod server = new PodBuilder()
                .withNewMetadata()
                .withNamespace(service.getMetadata().getNamespace())
                .withName(service.getMetadata().getName())
                .withLabels(service.getSpec().getSelector())
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withPorts(named)
                .endContainer()
                .endSpec()
                .withNewStatus()
                .addNewPodIP(backend.getAddress().getHostAddress())
                .endStatus()
                .build();
        return denial(new Connection(client, server, backend.getAddress(), backend.getPort(), protocol))
                .map(denial -> denial.text() + ". " + denial.remedy());
    }

    /** The client's egress comes first, then the server's ingress, also where a pod reaches itself by a Service. */
    public Optional<Denial> denial(Connection connection) {
        Pod client = connection.client();
        Pod server = connection.server();
        if (server == null) {
            return denial(connection, true);
        }

        boolean withOwnNode = (Clients.hostNetwork(client) || Clients.hostNetwork(server))
                && Objects.equals(
                        client.getSpec().getNodeName(), server.getSpec().getNodeName());
        return withOwnNode ? Optional.empty() : denial(connection, true).or(() -> denial(connection, false));
    }

    private Optional<Denial> denial(Connection connection, boolean egress) {
        List<NetworkPolicy> selecting = selecting(connection.subject(egress), egress);
        boolean allowed = selecting.isEmpty()
                || selecting.stream()
                        .flatMap(policy -> rules(policy, egress))
                        .anyMatch(rule -> allows(rule, connection, egress));
        return allowed
                ? Optional.empty()
                : Optional.of(new Denial(
                        connection,
                        egress,
                        selecting.stream().map(DiagnosisInput::qualifiedNameOf).toList()));
    }

    /** The policies that isolate a pod in one direction. */
    List<NetworkPolicy> selecting(Pod pod, boolean egress) {
        return namespaceOf(pod).policies().stream()
                .filter(policy -> !Clients.hostNetwork(pod)
                        && policy.getSpec().getPolicyTypes().contains(egress ? EGRESS : INGRESS))
                .filter(policy -> policy.getSpec().getPodSelector() == null
                        || Selectors.matches(
                                policy.getSpec().getPodSelector(),
                                pod.getMetadata().getLabels()))
                .toList();
    }

    private static Stream<Rule> rules(NetworkPolicy policy, boolean egress) {
        return egress
                ? policy.getSpec().getEgress().stream().map(rule -> new Rule(rule.getTo(), rule.getPorts()))
                : policy.getSpec().getIngress().stream().map(rule -> new Rule(rule.getFrom(), rule.getPorts()));
    }

    /** An empty list of peers or of ports allows all of them. */
    private boolean allows(Rule rule, Connection connection, boolean egress) {
        Pod subject = connection.subject(egress);
        Pod other = connection.peer(egress);
        List<InetAddress> addresses = other == null
                ? List.of(connection.address())
                : DiagnosisInput.ips(other, Family.of(connection.address()))
                        .map(InetAddress::ofLiteral)
                        .toList();
        return (rule.ports().isEmpty() || rule.ports().stream().anyMatch(port -> covers(port, connection)))
                && (rule.peers().isEmpty()
                        || rule.peers().stream()
                                .anyMatch(peer -> peer.getIpBlock() == null
                                        ? other != null && selects(peer, subject, other)
                                        : addresses.stream().anyMatch(address -> covers(peer.getIpBlock(), address))));
    }

    /** Without a namespaceSelector, a peer is in the policy's own namespace. */
    private boolean selects(NetworkPolicyPeer peer, Pod subject, Pod other) {
        boolean namespace = peer.getNamespaceSelector() == null
                ? subject.getMetadata()
                        .getNamespace()
                        .equals(other.getMetadata().getNamespace())
                : Selectors.matches(
                        peer.getNamespaceSelector(), namespaceOf(other).labels());
        return namespace
                && (peer.getPodSelector() == null
                        || Selectors.matches(
                                peer.getPodSelector(), other.getMetadata().getLabels()));
    }

    /** A port's name is looked up in the server's containers, also for egress. */
    private static boolean covers(NetworkPolicyPort port, Connection connection) {
        if (!requireNonNullElse(port.getProtocol(), "TCP").equals(connection.protocol())) {
            return false;
        }
        return port.getPort() == null
                || Optional.ofNullable(port.getPort().getIntVal())
                        .or(() -> Optional.ofNullable(connection.server())
                                .flatMap(server ->
                                        DiagnosisInput.portNumber(port.getPort(), connection.protocol(), server)))
                        .filter(first -> first <= connection.port()
                                && connection.port() <= requireNonNullElse(port.getEndPort(), first))
                        .isPresent();
    }

    private static boolean covers(IPBlock block, InetAddress address) {
        return Addresses.inRange(block.getCidr(), address)
                && block.getExcept().stream().noneMatch(except -> Addresses.inRange(except, address));
    }

    private NamespaceInput namespaceOf(Pod pod) {
        return requireNonNull(namespaces.get(pod.getMetadata().getNamespace()));
    }
}
