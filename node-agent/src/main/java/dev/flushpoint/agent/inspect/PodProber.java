package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.ListeningSocket;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.diagnosis.request.Addresses;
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
 * Probes a Service, its backends and the pod's name servers from inside one pod, all at once, and sends the pod's
 * requests.
 *
 * @param dns the cluster DNS's routes
 */
record PodProber(
        NodeInspectionSpec spec, PacketSpec packets, PacketSpec.Client client, AddressGuard guard, DesiredRoutes dns) {
    static final int DNS_PORT = 53;

    record Result(PodView view, List<Requests> requests) {
        static Result none(PacketSpec.Client client, String why) {
            return new Result(new PodView(client.pod(), why, List.of(), null, null), List.of());
        }
    }

    /**
     * Sends everything that the inspection has for this pod.
     *
     * @param frontends the Service's addresses on this node
     * @param echoing waits for the backends' agents, and returns the addresses at which they echo
     */
    Result probe(PodNetwork pod, List<ProbeTarget> frontends, Supplier<Set<String>> echoing) {
        AddressProber prober = new AddressProber(pod, new Marker(packets.marker()), spec.domain(), echoing);
        Optional<ResolvConf> settings = Optional.ofNullable(client.query())
                .flatMap(_ -> pod.etcFile("resolv.conf"))
                .map(ResolvConf::parse);
        List<ProbeTarget> servers = settings.stream()
                .flatMap(read -> read.servers().stream())
                .map(this::nameServer)
                .toList();
        List<ProbeTarget> targets = Stream.of(
                        frontends.stream(),
                        packets.entries().stream()
                                .filter(_ -> packets.podOnly())
                                .map(guard::target),
                        packets.backends().stream().flatMap(PodProber::direct))
                .flatMap(each -> each)
                .filter(this::expectsAnswer)
                .toList();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            List<CompletableFuture<PodProbe>> toServers = servers.stream()
                    .map(server -> CompletableFuture.supplyAsync(() -> prober.probe(server), threads))
                    .toList();
            CompletableFuture<Optional<PodView.Resolution>> name = CompletableFuture.supplyAsync(
                    () -> settings.flatMap(read -> resolve(pod, read, servers, toServers)), threads);
            boolean leadsHere = !client.followsName()
                    || name.join().filter(this::leadsToService).isPresent();
            List<CompletableFuture<PodProbe>> toService = prober.start(leadsHere ? targets : List.of(), guard, threads);
            List<Requests> requests = Optional.ofNullable(packets.gets())
                    .filter(_ -> leadsHere)
                    .map(gets -> new RequestSender(gets, guard, pod, client.pod()).send(gets.fromPod()))
                    .orElse(List.of());
            List<PodProbe> probes = Stream.concat(toService.stream(), toServers.stream())
                    .map(CompletableFuture::join)
                    .toList();
            Optional<String> cache = servers.stream()
                    .limit(1)
                    .flatMap(server -> listenerOnNode(server.address().getAddress()))
                    .findFirst();
            return new Result(
                    new PodView(client.pod(), null, probes, name.join().orElse(null), cache.orElse(null)), requests);
        }
    }

    /** Empty if no name server answers. */
    private Optional<PodView.Resolution> resolve(
            PodNetwork pod, ResolvConf settings, List<ProbeTarget> servers, List<CompletableFuture<PodProbe>> probes) {
        List<ProbeTarget> answering = IntStream.range(0, servers.size())
                .filter(index -> !probes.get(index).join().result().failed())
                .mapToObj(servers::get)
                .toList();
        String fullName =
                "%s.%s.svc.%s".formatted(spec.service().name(), spec.service().namespace(), spec.domain());
        return answering.isEmpty()
                ? Optional.empty()
                : Optional.of(new PodResolver(pod, client.addresses(), settings, answering)
                        .resolve(requireNonNull(client.query()), client.followsName() ? null : fullName));
    }

    private boolean leadsToService(PodView.Resolution name) {
        return packets.entries().stream()
                .anyMatch(entry -> Addresses.among(
                        Addresses.withoutPort(entry.address()), name.answer().records()));
    }

    private static Stream<ProbeTarget> direct(NodeInspectionSpec.Target backend) {
        InetSocketAddress address = new InetSocketAddress(InetAddress.ofLiteral(backend.address()), backend.port());
        return Frontend.Protocol.of(backend.protocol()).stream()
                .map(protocol -> new ProbeTarget(Destination.Backend, address, protocol.number(), Set.of()));
    }

    private ProbeTarget nameServer(InetAddress server) {
        return new AddressGuard(dns, Set.of())
                .target(Destination.DNS, new InetSocketAddress(server, DNS_PORT), Tuple.UDP);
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
