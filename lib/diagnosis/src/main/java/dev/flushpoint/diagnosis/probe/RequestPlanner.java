package dev.flushpoint.diagnosis.probe;

import static java.util.Objects.requireNonNull;
import static java.util.function.Predicate.not;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PacketSpec.Entry;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.diagnosis.input.BackendProtocol;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.input.Request.Origin;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Addresses;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides who probes the addresses at which clients from outside enter, and who sends GET requests. Every address is
 * one that the control plane has given out: a tenant's externalIPs, and what a name resolves to, are never among them.
 *
 * @param nodes those that are asked
 * @param withClient those of them that send from a pod
 */
record RequestPlanner(DiagnosisInput input, List<String> nodes, Set<String> withClient) {
    private static final int BACKENDS_ASKED = 100;

    /** What this node's client pod probes, or the node itself in place of a client from outside. */
    List<Entry> entries(String node) {
        if (!input.leadsOnlyToOwnPods()) {
            return List.of();
        }
        if (input.request().origin() == Origin.Pod) {
            return withClient.contains(node) ? askedFor().toList() : List.of();
        }
        // A node's packets to its own address never cross its input hooks as another host's do, so two nodes take
        // turns.
        return input.request().nodes().keySet().stream()
                .filter(entry ->
                        nodes.stream().filter(not(entry::equals)).findFirst().equals(Optional.of(node)))
                .flatMap(this::at)
                .limit(PacketSpec.MOST_ADDRESSES)
                .toList();
    }

    /** A node that a Local policy keeps out of use has only its health check port probed. */
    private Stream<Entry> at(String node) {
        Way way = input.request().way();
        if (way.place() != null && !way.place().equals(node)) {
            return Stream.empty();
        }
        Stream<Entry> nodePorts = input.ports("TCP").stream()
                .filter(_ -> !input.dropsFromOutside(node))
                .flatMap(port -> entry(Destination.NodePort, addressOf(node), port.getNodePort()));
        return Stream.concat(
                nodePorts,
                entry(Destination.HealthCheck, addressOf(node), input.spec().getHealthCheckNodePort()));
    }

    /** The addresses that a pod's target stands for, if that is one for clients from outside. */
    private Stream<Entry> askedFor() {
        Way way = input.request().way();
        Optional<String> node = Optional.ofNullable(way.place()).flatMap(this::addressOf);
        return switch (way.to()) {
            case NodePort ->
                input.ports("TCP").stream().flatMap(port -> entry(Destination.NodePort, node, port.getNodePort()));
            case HealthCheck ->
                entry(Destination.HealthCheck, node, input.spec().getHealthCheckNodePort());
            case LoadBalancer ->
                input.ports("TCP").stream()
                        .flatMap(port -> entry(
                                Destination.LoadBalancer,
                                choose(Addresses.ofBalancer(requireNonNull(input.found()))),
                                port.getPort()));
            case null, default -> Stream.empty();
        };
    }

    private Optional<String> addressOf(String node) {
        return choose(input.request().nodes().getOrDefault(node, List.of()));
    }

    /** The address that the target names, or else the first of the Service's first family. */
    private Optional<String> choose(List<String> addresses) {
        return addresses.stream()
                .filter(address ->
                        Addresses.same(address, input.request().target().host())
                                && Addresses.parse(address).isPresent())
                .findFirst()
                .or(() -> addresses.stream()
                        .filter(address -> Addresses.parse(address)
                                .filter(ip -> input.spec()
                                                .getIpFamilies()
                                                .indexOf(Family.of(ip).name())
                                        == 0)
                                .isPresent())
                        .findFirst());
    }

    private static Stream<Entry> entry(Destination to, Optional<String> ip, @Nullable Integer port) {
        return port == null
                ? Stream.empty()
                : ip.stream().map(address -> new Entry(to, Addresses.withPort(address, port)));
    }

    /**
     * Each backend is asked from the client pod if one is named, and else from its own node, which no policy holds
     * back.
     */
    Optional<PacketSpec.Gets> gets(String node) {
        Request request = input.request();
        String path = request.target().path();
        if (path == null || input.external()) {
            return Optional.empty();
        }
        boolean first = Stream.concat(nodes.stream().filter(withClient::contains), nodes.stream())
                .findFirst()
                .equals(Optional.of(node));
        List<Entry> fromPod = new ArrayList<>();
        List<Entry> fromNode = new ArrayList<>();
        List<Entry> fromClient = withClient.contains(node) ? fromPod : fromNode;
        if (request.origin() == Origin.Pod ? withClient.contains(node) : first) {
            clusterIp().forEach(fromClient::add);
        }
        if (request.way().entersFromOutside()) {
            entries(node).stream()
                    .filter(entry -> (entry.to() == Destination.HealthCheck)
                            == (request.way().to() == Destination.HealthCheck))
                    .forEach(fromClient::add);
        }
        InspectionPlanner planner = new InspectionPlanner(input);
        planner.sample()
                .filter(_ -> request.asksBackends() && new BackendProtocol(input).http1())
                .limit(BACKENDS_ASKED)
                .forEach(pod -> {
                    String own = InspectionPlanner.nodeOf(pod);
                    boolean atHome = request.origin() != Origin.Pod && nodes.contains(own);
                    planner.targets(List.of(pod), node)
                            .filter(target -> target.protocol().equals("TCP")
                                    && (atHome
                                            ? own.equals(node)
                                            : first
                                                    && (request.origin() == Origin.Pod
                                                            || input.policiesFor(null, List.of(pod))
                                                                    == PacketSpec.Policies.None)))
                            .limit(1)
                            .forEach(target -> (atHome ? fromNode : fromClient)
                                    .add(new Entry(
                                            Destination.Backend, Addresses.withPort(target.address(), target.port()))));
                });
        String backendPath =
                request.way().rule().map(rule -> rule.backendPath(path)).orElse(path);
        return Optional.of(new PacketSpec.Gets(
                        request.target().authority(),
                        path,
                        backendPath,
                        request.target().tls(),
                        new BackendProtocol(input).tls(),
                        fromPod,
                        fromNode))
                .filter(_ -> !fromPod.isEmpty() || !fromNode.isEmpty());
    }

    private Stream<Entry> clusterIp() {
        Request request = input.request();
        return input.ports("TCP").stream()
                .filter(_ -> request.inside()
                        && request.translated()
                        && !request.way().entersFromOutside())
                .flatMap(
                        port -> entry(Destination.ClusterIP, choose(input.spec().getClusterIPs()), port.getPort()));
    }
}
