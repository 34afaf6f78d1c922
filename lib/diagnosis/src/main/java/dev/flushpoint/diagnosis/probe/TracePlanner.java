package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec.Target;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PacketSpecBuilder;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.Pod;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Picks the one failure that a diagnosis traces, and the nodes and pods to trace it in. */
public record TracePlanner(DiagnosisInput input, String uid) {
    private static final int MOST_BACKENDS = 6;

    /**
     * By name, the trace's inspections, with the sender's last. Empty if there is nothing to trace.
     *
     * @param brokenHop the first broken hop, as known without a trace
     */
    public SequencedMap<String, NodeInspectionSpec> inspections(@Nullable Hop brokenHop) {
        // A fault before DNS already has its own cause and fix.
        if (!input.trace().enabled()
                || input.found() == null
                || (brokenHop != null && brokenHop.compareTo(Hop.DNS) < 0)) {
            return new LinkedHashMap<>();
        }
        return Stream.of(
                        ProbeResults.failures(input).stream(),
                        ProbeResults.fromNodes(input),
                        ProbeResults.offNode(input).stream())
                .flatMap(seen -> seen)
                .filter(Seen::failed)
                .findFirst()
                .map(this::plan)
                .orElseGet(LinkedHashMap::new);
    }

    /**
     * The inspections that follow the connections from outside on each node, while the plugin goes on sending. Empty
     * unless its requests fail as a lost packet would make them.
     */
    public SequencedMap<String, NodeInspectionSpec> arrivals() {
        SequencedMap<String, NodeInspectionSpec> specs = new LinkedHashMap<>();
        Request request = input.request();
        List<String> nodes = input.answers().keySet().stream()
                .filter(node -> request.nodes().containsKey(node))
                .toList();
        if (!input.trace().enabled()
                || nodes.isEmpty()
                || request.fromOutside().stream().noneMatch(Requests::mayBeLost)) {
            return specs;
        }
        List<Integer> ports = input.spec().getPorts().stream()
                .flatMap(port -> Stream.of(
                        port.getNodePort(), port.getPort(), input.spec().getHealthCheckNodePort()))
                .filter(Objects::nonNull)
                .distinct()
                .toList();
        PodProbe probe = PodProbe.of(
                PodProbe.Destination.NodePort,
                request.fromOutside().getFirst().address(),
                "TCP",
                PodProbe.Result.TimedOut);
        PacketSpec.TraceSpec trace = new PacketSpec.TraceSpec(
                nameOf(nodes.getLast()),
                probe,
                input.namespace(),
                policies(null, probe.to()),
                Map.of(),
                List.of(),
                null,
                ports);
        nodes.forEach(node -> specs.put(
                nameOf(node),
                new InspectionPlanner(input)
                        .spec(node, List.of(), packets(trace).build())));
        return specs;
    }

    private PacketSpecBuilder packets(PacketSpec.TraceSpec trace) {
        return PacketSpecBuilder.builder()
                .marker(new InspectionPlanner(input).marker(uid, 1))
                .dnsService(input.clients().dns())
                .podOnly(true)
                .trace(trace);
    }

    private SequencedMap<String, NodeInspectionSpec> plan(Seen failure) {
        PodProbe probe = failure.probe();
        boolean dns = probe.to() == PodProbe.Destination.DNS;
        boolean atANode = probe.to() == PodProbe.Destination.NodePort || probe.to() == PodProbe.Destination.HealthCheck;
        String entry = input.request()
                .nodeAt(probe.address())
                .filter(node -> atANode && !node.equals(failure.node()))
                .orElse(null);
        List<Pod> backends = probe.to() == PodProbe.Destination.HealthCheck ? List.of() : backends(probe, entry);
        List<String> observers = Stream.concat(
                        Stream.ofNullable(entry), backends.stream().map(InspectionPlanner::nodeOf))
                .filter(node -> !node.equals(failure.node()))
                .distinct()
                .toList();
        List<String> nodes =
                Stream.concat(observers.stream(), Stream.of(failure.node())).toList();
        String namespace = dns ? input.clients().dns().namespace() : input.namespace();
        PacketSpec.TraceSpec trace = new PacketSpec.TraceSpec(
                nameOf(failure.node()),
                probe,
                namespace,
                policies(failure.pod(), probe.to()),
                nodeAddresses(failure.pod(), backends, probe),
                Optional.ofNullable(failure.pod()).stream()
                        .filter(pod -> !Clients.hostNetwork(pod))
                        .flatMap(DiagnosisInput::ips)
                        .toList(),
                entry,
                List.of());
        SequencedMap<String, NodeInspectionSpec> specs = new LinkedHashMap<>();
        for (String node : nodes) {
            Pod client = node.equals(failure.node()) ? failure.pod() : null;
            PacketSpec packets = packets(trace)
                    .peers(nodes.stream().map(this::nameOf).toList())
                    .client(client == null ? null : Clients.spec(client, input))
                    .backends(backends.stream()
                            .flatMap(pod -> targets(pod, probe, node))
                            .limit(NodeInspectionSpec.MOST_TARGETS)
                            .toList())
                    .build();
            specs.put(nameOf(node), new InspectionPlanner(input).spec(node, List.of(), packets));
        }
        return specs;
    }

    private PacketSpec.Policies policies(@Nullable Pod client, PodProbe.Destination to) {
        boolean dns = to == PodProbe.Destination.DNS;
        boolean denied = Optional.ofNullable(client).stream()
                .map(pod -> new ClientPolicies(input, pod))
                .flatMap(policies -> dns ? policies.clusterDnsDenials() : policies.serviceDenials())
                .findAny()
                .isPresent();
        return denied ? PacketSpec.Policies.Denied : input.policiesFor(client, input.serversAt(to));
    }

    /** The backend that the probe failed at comes first, and then those that were probed directly and failed. */
    private List<Pod> backends(PodProbe probe, @Nullable String entry) {
        Stream<Pod> atEntry = input.backends().stream()
                .filter(pod -> entry != null && entry.equals(InspectionPlanner.nodeOf(pod)))
                .limit(2);
        Stream<Pod> failed = ProbeResults.failures(input).stream()
                .flatMap(seen -> input.podAt(seen.probe().finalAddress()).stream());
        List<Pod> all = input.serversAt(probe.to());
        return Stream.of(
                        input.podAt(probe.finalAddress()).stream(),
                        failed,
                        atEntry,
                        Clients.onePerNode(all, MOST_BACKENDS).stream(),
                        all.stream())
                .flatMap(pods -> pods)
                .filter(pod -> all.contains(pod) && pod.getSpec().getNodeName() != null)
                .distinct()
                .limit(probe.to() == PodProbe.Destination.Backend ? 1 : MOST_BACKENDS)
                .toList();
    }

    private static Map<String, String> nodeAddresses(@Nullable Pod client, List<Pod> backends, PodProbe probe) {
        Family family = Family.of(Addresses.ipOf(probe.address()));

        Map<String, String> nodes = new TreeMap<>();
        Stream.concat(Stream.ofNullable(client), backends.stream())
                .forEach(pod -> pod.getStatus().getHostIPs().stream()
                        .map(HostIP::getIp)
                        .filter(ip -> Family.of(InetAddress.ofLiteral(ip)) == family)
                        .forEach(node -> DiagnosisInput.ips(pod, family).forEach(ip -> nodes.put(ip, node))));
        return nodes;
    }

    private Stream<Target> targets(Pod pod, PodProbe probe, String node) {
        Family family = Family.of(Addresses.ipOf(probe.address()));
        int asked = Addresses.portOf(probe.address());
        int port = probe.to() == PodProbe.Destination.Backend || probe.to() == PodProbe.Destination.DNS
                ? asked
                : input.ports(probe.protocol()).stream()
                        .filter(own -> Objects.equals(own.getPort(), asked) || Objects.equals(own.getNodePort(), asked))
                        .flatMap(own -> input.backendPort(own, pod).stream())
                        .findFirst()
                        .orElse(asked);
        return DiagnosisInput.ips(pod, family)
                .map(ip -> InspectionPlanner.target(pod, ip, port, probe.protocol(), node));
    }

    private String nameOf(String node) {
        return Names.withHash("trace", uid + node);
    }
}
