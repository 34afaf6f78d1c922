package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.ListeningSocket;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Probes a Service, its backends and the pod's name servers from inside one pod, all at once.
 *
 * @param dns the cluster DNS's routes
 * @param echoing waits for the backends' agents, and returns the addresses at which they echo
 */
record PodProber(
        NodeInspectionSpec spec,
        PacketSpec packets,
        PacketSpec.Client client,
        DesiredRoutes dns,
        Supplier<Set<String>> echoing) {
    static final int DNS_PORT = 53;

    /** The rules pick a backend at random. Up to eight backends, this misses a given one once in 3,000 times. */
    private static final int TRIES_PER_BACKEND = 8;

    /** @param frontends the Service's addresses on this node */
    PodView probe(PodNetwork pod, List<ProbeTarget> frontends) {
        Optional<ResolvConf> settings = pod.etcFile("resolv.conf").map(ResolvConf::parse);
        List<InetAddress> servers = settings.map(ResolvConf::servers).orElse(List.of());
        List<ProbeTarget> targets = Stream.concat(
                        frontends.stream(), packets.backends().stream().flatMap(PodProber::direct))
                .filter(this::expectsAnswer)
                .toList();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            List<CompletableFuture<PodProbe>> toService = targets.stream()
                    .map(target -> CompletableFuture.supplyAsync(() -> guarded(pod, target), threads))
                    .toList();
            List<CompletableFuture<PodProbe>> toServers = servers.stream()
                    .map(server -> CompletableFuture.supplyAsync(() -> repeat(pod, nameServer(server)), threads))
                    .toList();
            String fullName = "%s.%s.svc.%s"
                    .formatted(spec.service().name(), spec.service().namespace(), spec.domain());
            PodView.Resolution name = IntStream.range(0, servers.size())
                    .filter(index -> !toServers.get(index).join().result().failed())
                    .boxed()
                    .findFirst()
                    .map(index -> new PodResolver(pod, client.addresses(), settings.orElseThrow())
                            .resolve(client.query(), fullName, servers.get(index)))
                    .orElse(null);
            List<PodProbe> probes = Stream.concat(toService.stream(), toServers.stream())
                    .map(CompletableFuture::join)
                    .toList();
            Optional<String> cache =
                    servers.stream().limit(1).flatMap(PodProber::listenerOnNode).findFirst();
            return new PodView(client.pod(), null, probes, name, cache.orElse(null));
        }
    }

    private static Stream<ProbeTarget> direct(NodeInspectionSpec.Target backend) {
        InetSocketAddress address = new InetSocketAddress(InetAddress.ofLiteral(backend.address()), backend.port());
        return Frontend.Protocol.of(backend.protocol()).stream()
                .map(protocol -> new ProbeTarget(Destination.Backend, address, protocol.number(), Set.of()));
    }

    private ProbeTarget nameServer(InetAddress server) {
        Route route = dns.routes().get(new Frontend(IpFamily.of(server), Frontend.Protocol.UDP, server, DNS_PORT));
        return new ProbeTarget(
                Destination.DNS,
                new InetSocketAddress(server, DNS_PORT),
                Tuple.UDP,
                route == null ? Set.of() : route.allowed());
    }

    private boolean expectsAnswer(ProbeTarget target) {

        boolean answers = target.tcp()
                || (target.protocol() == Tuple.UDP
                        && (client.udpEchoes() || target.address().getPort() == DNS_PORT));
        return answers
                && client.addresses().stream()
                        .map(InetAddress::ofLiteral)
                        .map(IpFamily::of)
                        .anyMatch(target.family()::equals);
    }

    private PodProbe guarded(PodNetwork pod, ProbeTarget target) {
        return Inspector.onlyOwnPods(target.reachable(), spec.podAddresses()) ? repeat(pod, target) : target.withheld();
    }

    /** A target has failed when two of its probes have. One lost packet is no fault, but doubles the tries. */
    private PodProbe repeat(PodNetwork pod, ProbeTarget target) {
        int choices = target.backends().size();
        int tries = choices <= 1 ? 1 : Math.min(Marker.FLOWS, TRIES_PER_BACKEND * choices);
        boolean transfer = target.to() == Destination.Backend && target.tcp();
        MarkedFlow flow = flow(target, transfer ? MarkedFlow.Kind.TRANSFER : MarkedFlow.Kind.HANDSHAKE);
        List<Attempt> first = Prober.send(pod, flow, Schedule.untilFailure(tries));
        Attempt last = first.getLast();
        if (!last.outcome().failed()
                || last.outcome() == Outcome.LARGE_PACKET_LOST
                || failsDirectlyToo(pod, target, last)) {
            return target.result(last);
        }
        int more = tries - first.size() + Math.max(tries, TRIES_PER_BACKEND / 2);
        return target.result(Prober.send(pod, flow, Schedule.untilFailure(more)).getLast());
    }

    private MarkedFlow flow(ProbeTarget target, MarkedFlow.Kind kind) {
        boolean echoed = kind == MarkedFlow.Kind.TRANSFER
                && echoing.get()
                        .contains(InetAddresses.toAddrString(target.address().getAddress()));
        return new MarkedFlow(target, kind, new Marker(packets.marker()), spec.domain(), echoed);
    }

    /** Among many backends, the rules may not pick the one that failed a second time. */
    private boolean failsDirectlyToo(PodNetwork pod, ProbeTarget target, Attempt failed) {
        return failed.backend()
                .filter(target.backends()::contains)
                .map(backend -> new ProbeTarget(Destination.Backend, backend, target.protocol(), Set.of()))
                .map(direct -> Prober.send(pod, flow(direct, MarkedFlow.Kind.HANDSHAKE), Schedule.untilFailure(1)))
                .filter(direct -> direct.getLast().outcome().failed())
                .isPresent();
    }

    /** A node-local DNS cache listens on the node at exactly the address that the pods ask. */
    private static Stream<String> listenerOnNode(InetAddress server) {
        return ListeningSocket.in(Path.of("/proc/net"), "udp").stream()
                .filter(socket ->
                        !server.isLoopbackAddress() && socket.address().equals(new InetSocketAddress(server, DNS_PORT)))
                .flatMap(socket -> HostProcess.all().stream()
                        .filter(process ->
                                process.onHostNetwork() && process.sockets().contains(socket.inode())))
                .map(process -> Text.printable(process.name()));
    }
}
