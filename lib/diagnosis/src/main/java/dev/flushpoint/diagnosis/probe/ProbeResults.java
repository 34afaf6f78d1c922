package dev.flushpoint.diagnosis.probe;

import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.View;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The probes that the agents sent, without those whose client or backend has left since. */
public final class ProbeResults {
    private static final int BACKENDS_SHOWN = 20;

    private ProbeResults() {}

    /**
     * @param pod the client; null for the node's own network
     * @param deniedByPolicy whether it failed, and a NetworkPolicy denies exactly this connection
     */
    public record Seen(String node, @Nullable Pod pod, PodProbe probe, boolean deniedByPolicy) {
        public Destination to() {
            return probe.to();
        }

        public boolean failed() {
            return probe.result().failed();
        }

        public String client() {
            return pod == null ? node : DiagnosisInput.qualifiedNameOf(pod) + " on " + node;
        }

        public String text(boolean withClient) {
            String outcome = switch (probe.result()) {
                case Answered, Intercepted, Withheld -> "did not fail";
                case Refused -> "refused";
                case TimedOut -> "timed out";
                case Unreachable -> "is unreachable (" + probe.error() + ")";
                case WrongBackend -> "led to " + probe.backend();
                case DataLost -> "connected and then carried nothing";
                case LargePacketLost -> "lost a packet of %d bytes".formatted(probe.fullSize());
            };
            String from = withClient ? " from " + client() : "";
            return "%s %s/%s %s%s".formatted(probe.to(), probe.address(), probe.protocol(), outcome, from);
        }
    }

    /** A view whose pod still runs. */
    public record ClientView(String node, Pod pod, PodView view) {}

    public static List<ClientView> clientViews(DiagnosisInput input) {
        List<ClientView> views = new ArrayList<>();
        input.answers()
                .forEach((node, answers) -> Stream.ofNullable(answers.view())
                        .forEach(view -> Stream.concat(
                                        input.clients().pods().stream(),
                                        input.pods().stream().filter(pod -> !pod.isMarkedForDeletion()))
                                .filter(pod ->
                                        DiagnosisInput.qualifiedNameOf(pod).equals(view.pod())
                                                && node.equals(pod.getSpec().getNodeName()))
                                .findFirst()
                                .ifPresent(pod -> views.add(new ClientView(node, pod, view)))));
        return views;
    }

    /** The probes from pods. */
    public static List<Seen> of(DiagnosisInput input) {
        return clientViews(input).stream().flatMap(client -> of(input, client)).toList();
    }

    public static Stream<Seen> of(DiagnosisInput input, ClientView client) {
        ClientPolicies policies = new ClientPolicies(input, client.pod());
        Set<String> ready =
                input.readyBackends().stream().map(DiagnosisInput::nameOf).collect(Collectors.toSet());
        Predicate<PodProbe> denied =
                probe -> deniable(probe) && policies.denial(probe).isPresent();
        return client.view().probes().stream()
                .filter(probe -> probe.to() != Destination.Backend
                        || input.podAt(probe.address())
                                .map(DiagnosisInput::nameOf)
                                .filter(ready::contains)
                                .isPresent())
                .map(probe -> withNewBackends(input, probe))
                .map(probe -> new Seen(client.node(), client.pod(), probe, denied.test(probe)));
    }

    /** A policy decides about a connection as a whole, so it explains nothing that went wrong after the handshake. */
    private static boolean deniable(PodProbe probe) {
        return probe.result().failed()
                && !(probe.to() == Destination.Backend && probe.intermittent())
                && !probe.result().afterHandshake()
                && probe.result() != Result.WrongBackend;
    }

    /** A backend that turned Ready after the agent had read the Service is no wrong one. */
    private static PodProbe withNewBackends(DiagnosisInput input, PodProbe probe) {
        List<Pod> right = input.serversAt(probe.to());
        boolean joined = probe.result() == Result.WrongBackend
                && probe.to() != Destination.Backend
                && input.podAt(probe.finalAddress()).filter(right::contains).isPresent();
        return joined ? PodProbe.of(probe.to(), probe.address(), probe.protocol(), Result.Answered) : probe;
    }

    /** The pods' failed probes, in the order in which they are worth tracing. A dead second name server is none. */
    public static List<Seen> failures(DiagnosisInput input) {
        return clientViews(input).stream()
                .flatMap(client -> failures(input, client))
                .sorted(Comparator.comparing(Seen::deniedByPolicy)
                        // An address that always fails is the quickest to trace, and a loss also hits segments at
                        // random.
                        .thenComparing(seen -> seen.probe().intermittent())
                        .thenComparing(seen -> seen.probe().intermittent() && seen.to() != Destination.Backend)
                        // Without kube-proxy the backend of a Service's address may stay unknown, and a direct probe's
                        // is known.
                        .thenComparing(seen -> seen.to() != Destination.Backend && !hasKubeProxy(input, seen.node()))
                        .thenComparing(Seen::to))
                .toList();
    }

    private static Stream<Seen> failures(DiagnosisInput input, ClientView client) {
        boolean dnsMatters = Clients.usesClusterDns(client.pod())
                && results(input, client, Destination.DNS).allMatch(Result::failed);
        return of(input, client)
                .filter(seen -> seen.failed() && (seen.to() != Destination.DNS || dnsMatters))
                .filter(seen ->
                        !maskedFromPolicies(input, client, seen.probe()) && !new FieldDrops(input).explain(seen));
    }

    private static Stream<Result> results(DiagnosisInput input, ClientView client, Destination to) {
        return of(input, client)
                .map(Seen::probe)
                .filter(probe -> probe.to() == to)
                .map(PodProbe::result);
    }

    /**
     * Whether a probe failed at a NodePort, where masquerading hides the client from a policy that admits it, while the
     * ClusterIP that the client uses works.
     */
    public static boolean maskedFromPolicies(DiagnosisInput input, ClientView client, PodProbe probe) {
        return probe.to() == Destination.NodePort
                && deniable(probe)
                && input.mayBeGuarded(client.pod())
                && results(input, client, Destination.ClusterIP)
                        .collect(Collectors.toSet())
                        .equals(Set.of(Result.Answered));
    }

    private static boolean hasKubeProxy(DiagnosisInput input, String node) {
        return Optional.ofNullable(input.proxies().get(node))
                .map(NodeInspectionStatus.Proxy::info)
                .isPresent();
    }

    /** The connections from the nodes' own network, in the same form, if the client is inside the cluster. */
    public static Stream<Seen> fromNodes(DiagnosisInput input) {
        return input.answers().entrySet().stream()
                .filter(_ -> input.request().inside())
                .flatMap(node ->
                        fromNode(input, node.getValue()).map(probe -> new Seen(node.getKey(), null, probe, false)));
    }

    /** The probes with which a node stood in for a client from outside, at other nodes' addresses. */
    public static List<Seen> offNode(DiagnosisInput input) {
        return input.answers().entrySet().stream()
                .flatMap(node ->
                        node.getValue().entries().stream().map(probe -> new Seen(node.getKey(), null, probe, false)))
                .filter(seen -> seen.probe().result() != Result.Withheld)
                .toList();
    }

    private static Stream<PodProbe> fromNode(DiagnosisInput input, NodeInspectionStatus answers) {
        return answers.attempts().stream()
                .filter(attempt -> attempt.pod() == null || input.stillReady(attempt.pod()))
                .map(NodeInspectionStatus.Attempt::asProbe);
    }

    /** Every place that a probe was sent from. */
    public static List<View> views(DiagnosisInput input) {
        Stream<View> pods = clientViews(input).stream()
                .filter(client -> client.view().failure() == null)
                .map(client -> new View(
                        client.node(), client.view().pod(), shown(client.view().probes())));
        Stream<View> nodes = input.answers().entrySet().stream()
                .map(node -> new View(
                        node.getKey(),
                        null,
                        Stream.concat(fromNode(input, node.getValue()), node.getValue().entries().stream())
                                .toList()))
                .filter(view -> !view.probes().isEmpty());
        return Stream.concat(pods, nodes).toList();
    }

    /** Of many backends, those that failed and the first few others. */
    private static List<PodProbe> shown(List<PodProbe> probes) {
        Set<PodProbe> backends = probes.stream()
                .filter(probe -> probe.to() == Destination.Backend)
                .sorted(Comparator.comparing(probe -> !probe.result().failed()))
                .limit(BACKENDS_SHOWN)
                .collect(Collectors.toSet());
        return probes.stream()
                .filter(probe -> probe.to() != Destination.Backend || backends.contains(probe))
                .toList();
    }

    /** The packet paths of one node for each proxy mode. A node whose rules differ from the API is preferred. */
    public static List<PacketPath> paths(DiagnosisInput input) {
        Map<ProxyInfo.Mode, NodeInspectionStatus.Proxy> byMode = new TreeMap<>();
        for (NodeInspectionStatus.Proxy proxy : input.proxies().values()) {
            if (proxy.info() != null) {
                byMode.merge(
                        proxy.info().mode(), proxy, (first, next) -> !first.differs() && next.differs() ? next : first);
            }
        }
        return byMode.values().stream().flatMap(proxy -> proxy.paths().stream()).toList();
    }

    /** Names the backends that probes and requests went to. */
    public static Map<String, String> podsByAddress(DiagnosisInput input) {
        Map<String, String> pods = new TreeMap<>();
        Stream.concat(
                        views(input).stream()
                                .flatMap(view -> view.probes().stream())
                                .filter(probe -> probe.to() == PodProbe.Destination.Backend)
                                .map(PodProbe::address),
                        Tally.ofAgents(input).flatMap(sent -> Stream.ofNullable(sent.finalBackend())))
                .distinct()
                .forEach(address ->
                        input.podAt(address).ifPresent(pod -> pods.put(address, DiagnosisInput.withNode(pod))));
        return pods;
    }
}
