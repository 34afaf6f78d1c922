package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.trace.PassageReader.LocalPod;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.api.diagnosis.TraceReport.Role;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.trace.TraceFilter;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Traces the marked packets on this node and in some of its pods, from its creation until its report. */
public final class NodeTracer implements AutoCloseable {
    /** Each port costs two rules in every hook. */
    private static final int MOST_PORTS = 16;

    private final String name;
    private final MarkedFlow flow;
    private final List<Integer> ports;
    private final ProbeTarget target;
    private final TracedNamespace node;
    /** By pod. A pod that is both the client and a backend is traced once. */
    private final Map<String, TracedNamespace> pods = new HashMap<>();

    private final Map<InetAddress, TracedNamespace> backends = new HashMap<>();
    private @Nullable LocalPod client;
    private @Nullable PodNetwork hostNetworkClient;
    private boolean noSourcePort;

    /**
     * @param backendPorts the ports that NAT may give the flow
     * @throws Refusal if this kernel cannot trace
     */
    public NodeTracer(
            String name, MarkedFlow flow, Stream<Integer> backendPorts, TraceScope scope, ProxyFinder finder) {
        this.name = name;
        this.flow = flow;
        target = flow.target();
        ports = Stream.concat(Stream.of(target.address().getPort()), backendPorts)
                .distinct()
                .toList();
        TraceFilter filter = new TraceFilter(
                target.protocol(), flow.marker(), ImmutableSet.copyOf(Iterables.limit(ports, MOST_PORTS)));
        node = TracedNamespace.ofNode(scope, target.family(), filter, finder);
    }

    /** Takes over the network, and closes it later. */
    public void watchClient(String pod, InetAddress address, PodNetwork network) {
        if (network.host()) {
            hostNetworkClient = network;
        } else {
            client = new LocalPod(pods.computeIfAbsent(pod, _ -> node.inPod(pod, network)), address);
            node.localPods.add(address, client.namespace().stack);
        }
    }

    /** Takes over the network, and closes it later. */
    public void watchBackend(String pod, InetAddress address, PodNetwork network) {
        if (network.host() || pods.containsKey(pod)) {
            network.close();
        } else {
            pods.put(pod, node.inPod(pod, network));
        }
        Optional.ofNullable(pods.get(pod)).ifPresent(traced -> {
            backends.put(address, traced);
            node.localPods.add(address, traced.stack);
        });
    }

    /**
     * Sends the flow from the client until an attempt fails, and reports on the last.
     *
     * @param echoed see {@link MarkedFlow}; it is known only once the other nodes have begun
     */
    public TraceReport send(int mostAttempts, boolean echoed) {
        MarkedFlow sent = new MarkedFlow(target, flow.kind(), flow.marker(), flow.domain(), echoed);
        PodNetwork source =
                client != null ? client.namespace().network : requireNonNullElse(hostNetworkClient, node.network);
        Attempt last =
                Prober.send(source, sent, Schedule.untilFailure(mostAttempts)).getLast();
        noSourcePort = last.noSourcePort();
        return report(last.number() % Marker.FLOWS, target.result(last), true);
    }

    /**
     * Stops tracing, and reads one attempt's packets.
     *
     * @param sends whether the flow began on this node
     */
    public TraceReport report(int attempt, PodProbe sent, boolean sends) {
        all().forEach(TracedNamespace::stop);
        if (!sent.result().failed()) {
            return new TraceReport(attempt, sent, List.of(), List.of());
        }
        // A packet that was dropped has left no conntrack entry, so only the trace knows which backend it was for.
        PacketSelector selector = new PacketSelector(flow.marker(), attempt, sent);
        List<PacketEvents> requests = new ArrayList<>(selector.select(node, Role.Node, Direction.Request));
        if (client != null) {
            // An eBPF data plane picks the backend at the socket, and may take the packet past the node's hooks.
            requests.addAll(selector.select(client.namespace(), Role.Client, Direction.Request));
        }
        PodProbe probe = requests.stream()
                .findFirst()
                .map(packet -> Frontend.format(packet.last().flow().destination()))
                .filter(address -> (sends || sent.backend() == null) && !address.equals(sent.address()))
                .map(sent::withBackend)
                .orElse(sent);
        List<Observation> observations = Stream.of(Direction.values())
                .flatMap(direction -> observe(new PacketSelector(flow.marker(), attempt, probe), direction, sends))
                .toList();
        return new TraceReport(attempt, probe, observations, blindSpots());
    }

    private Stream<Observation> observe(PacketSelector selector, Direction direction, boolean sends) {
        InetAddress backendAddress =
                Frontend.backend(selector.probe().finalAddress()).getAddress();
        Optional<LocalPod> backend =
                Optional.ofNullable(backends.get(backendAddress)).map(traced -> new LocalPod(traced, backendAddress));
        Optional<LocalPod> sender = Optional.ofNullable(client);

        PassageReader.Ends ends = direction == Direction.Request
                ? new PassageReader.Ends(sender, backend)
                : new PassageReader.Ends(backend, sender);
        PassageReader reader = new PassageReader(
                name,
                target,
                selector.probe(),
                direction,
                ends,
                sends,
                node.scope.entry() == null ? sends : name.equals(node.scope.entry()),
                noSourcePort);
        Map<Role, TracedNamespace> places = new EnumMap<>(Map.of(Role.Node, node));
        sender.ifPresent(pod -> places.put(Role.Client, pod.namespace()));
        backend.ifPresent(pod -> places.put(Role.Backend, pod.namespace()));
        return places.entrySet().stream()
                .map(place -> reader.read(
                        place.getValue(),
                        place.getKey(),
                        selector.select(place.getValue(), place.getKey(), direction)));
    }

    private List<String> blindSpots() {
        List<String> notes = new ArrayList<>();
        all().filter(TracedNamespace::legacyRulesUnreadable)
                .map(traced -> traced.pod == null ? "" : " in pod " + traced.pod)
                .map("iptables-legacy holds rules%s, and no iptables-legacy-save was found to read them"::formatted)
                .forEach(notes::add);
        if (node.bridgesUnseen()) {
            notes.add("the kernel lacks nftables' bridge family, so bridges are not traced");
        }
        if (ports.size() > MOST_PORTS) {
            notes.add("the backends have more than %d ports, and the others are not traced".formatted(MOST_PORTS));
        }
        EbpfDataPlanes.find()
                .map("the eBPF programs of %s are not traced"::formatted)
                .ifPresent(notes::add);
        return notes;
    }

    private Stream<TracedNamespace> all() {
        return Stream.concat(Stream.of(node), pods.values().stream());
    }

    @Override
    public void close() {
        all().forEach(TracedNamespace::close);
        if (hostNetworkClient != null) {
            hostNetworkClient.close();
        }
    }
}
