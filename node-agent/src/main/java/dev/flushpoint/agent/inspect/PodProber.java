package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.inspect.AddressProber.Counted;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.KernelAccount;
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
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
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

    private static final int DNS_QUERIES = 200;
    private static final int TRANSFERS = 10;
    /** The watch then counts every idle connection, so that the rest are known to be the application's. */
    private static final int SHORTEST_IDLE_SECONDS = 5;

    private static final int MORE_FAILURES_LISTED = 20;

    record Result(PodView view, List<Requests> requests, List<Attempts> counts, List<KernelAccount.Idle> idle) {
        static Result none(PacketSpec.Client client, String why) {
            return new Result(new PodView(client.pod(), why, List.of(), null, null), List.of(), List.of(), List.of());
        }
    }

    /**
     * Sends everything that the inspection has for this pod.
     *
     * @param frontends the Service's addresses on this node
     * @param echoing waits for the backends' agents, and returns the addresses at which they echo
     * @param progress receives a source of the counts so far
     */
    Result probe(
            PodNetwork pod,
            List<ProbeTarget> frontends,
            Supplier<Set<String>> echoing,
            Consumer<Supplier<Attempts>> progress) {
        AddressProber prober = new AddressProber(pod, new Marker(packets.marker()), spec.domain());
        Optional<ResolvConf> settings = Optional.ofNullable(client.query())
                .flatMap(_ -> pod.etcFile("resolv.conf"))
                .map(ResolvConf::parse);
        List<ProbeTarget> servers = settings.stream()
                .flatMap(read -> read.servers().stream())
                .distinct()
                .map(this::nameServer)
                .toList();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            CompletableFuture<Counted> toServers = CompletableFuture.supplyAsync(
                    () -> prober.count(servers, packets.podOnly() ? DNS_QUERIES : 0, 0, _ -> {}), threads);
            CompletableFuture<Optional<PodView.Resolution>> name =
                    toServers.thenApplyAsync(counted -> settings.flatMap(read -> resolve(pod, read, counted)), threads);
            boolean leadsHere = !client.followsName()
                    || name.join().filter(this::leadsToService).isPresent();
            List<ProbeTarget> listed = Stream.of(
                            frontends.stream(),
                            packets.entries().stream()
                                    .filter(_ -> packets.podOnly())
                                    .map(guard::target),
                            packets.backends().stream().flatMap(PodProber::direct))
                    .flatMap(each -> each)
                    .filter(target -> leadsHere && expectsAnswer(target))
                    .distinct()
                    .toList();
            List<ProbeTarget> allowed = Stream.concat(listed.stream(), otherBackends(listed))
                    .distinct()
                    .filter(guard::allows)
                    .toList();
            CompletableFuture<Counted> counting = CompletableFuture.supplyAsync(
                    () -> prober.count(allowed, packets.attempts(), packets.seconds(), progress), threads);
            Map<ProbeTarget, CompletableFuture<PodProbe>> transfers = allowed.stream()
                    .filter(target -> target.to() == Destination.Backend && target.tcp())
                    .limit(TRANSFERS)
                    .collect(Collectors.toMap(
                            target -> target,
                            target -> CompletableFuture.supplyAsync(
                                    () -> prober.transfer(
                                            target,
                                            echoing.get()
                                                    .contains(InetAddresses.toAddrString(
                                                            target.address().getAddress()))),
                                    threads)));
            List<CompletableFuture<Optional<KernelAccount.Idle>>> idle = holdIdle(prober, allowed, threads);
            List<Requests> requests = Optional.ofNullable(packets.gets())
                    .filter(_ -> leadsHere)
                    .map(gets -> new RequestSender(gets, guard, pod, client.pod()).send(gets.fromPod()))
                    .orElse(List.of());
            List<PodProbe> probes = Stream.concat(
                            results(listed, counting.join(), transfers), toServers.join().probes().values().stream())
                    .toList();
            Optional<String> cache = servers.stream()
                    .limit(1)
                    .flatMap(server -> listenerOnNode(server.address().getAddress()))
                    .findFirst();
            return new Result(
                    new PodView(client.pod(), null, probes, name.join().orElse(null), cache.orElse(null)),
                    requests,
                    Stream.of(counting, toServers)
                            .flatMap(counted -> counted.join().attempts().stream())
                            .toList(),
                    idle.stream().flatMap(held -> held.join().stream()).toList());
        }
    }

    /** Three connections to the first TCP address, for a quarter, a half and all of a long inspection. */
    private List<CompletableFuture<Optional<KernelAccount.Idle>>> holdIdle(
            AddressProber prober, List<ProbeTarget> targets, Executor threads) {
        return targets.stream()
                .filter(ProbeTarget::tcp)
                .limit(1)
                .flatMap(target -> IntStream.of(packets.seconds() / 4, packets.seconds() / 2, packets.seconds())
                        .map(seconds -> Math.min(packets.seconds(), Math.max(SHORTEST_IDLE_SECONDS, seconds)))
                        .filter(seconds -> seconds > 0)
                        .distinct()
                        .mapToObj(seconds -> CompletableFuture.supplyAsync(
                                () -> prober.holdIdle(target, Duration.ofSeconds(seconds)), threads)))
                .toList();
    }

    /** Those that the rules could pick, at a port that a listed backend has. */
    private Stream<ProbeTarget> otherBackends(List<ProbeTarget> listed) {
        Set<Integer> ports = listed.stream()
                .filter(target -> packets.everyBackend() && target.to() == Destination.Backend && target.tcp())
                .map(target -> target.address().getPort())
                .collect(Collectors.toSet());
        return guard.routes().routes().entrySet().stream()
                .filter(route -> route.getKey().protocol() == Frontend.Protocol.TCP)
                .flatMap(route -> route.getValue().allowed().stream())
                .filter(backend -> ports.contains(backend.getPort()))
                .map(backend -> guard.target(Destination.Backend, backend, Tuple.TCP))
                .filter(this::expectsAnswer);
    }

    /**
     * A result for each listed address, and for some of the others if they failed. A transfer adds what came after the
     * handshake.
     */
    private static Stream<PodProbe> results(
            List<ProbeTarget> listed, Counted counted, Map<ProbeTarget, CompletableFuture<PodProbe>> transfers) {
        Stream<ProbeTarget> others = counted.probes().entrySet().stream()
                .filter(probe -> probe.getValue().result().failed() && !listed.contains(probe.getKey()))
                .map(Map.Entry::getKey)
                .limit(MORE_FAILURES_LISTED);
        // Where packets of any size are lost now and then, a lost segment says nothing of its size.
        boolean lossy = counted.probes().values().stream()
                .anyMatch(probe -> probe.result().failed() && probe.intermittent());
        return Stream.concat(listed.stream(), others).map(target -> {
            PodProbe probe = counted.probes().getOrDefault(target, target.withheld());
            return Optional.ofNullable(transfers.get(target))
                    .map(CompletableFuture::join)
                    .filter(transfer -> probe.result() == PodProbe.Result.Answered
                            && ((transfer.result().afterHandshake() && !lossy)
                                    || !transfer.result().failed()))
                    .map(transfer -> transfer.counted(probe.sent(), probe.failed()))
                    .orElse(probe);
        });
    }

    /** Empty if no name server answers. */
    private Optional<PodView.Resolution> resolve(PodNetwork pod, ResolvConf settings, Counted servers) {
        List<ProbeTarget> answering = servers.probes().entrySet().stream()
                .filter(server -> !server.getValue().result().failed())
                .map(Map.Entry::getKey)
                .toList();
        String fullName = client.followsName() ? null : NameLookup.fullName(spec);
        return answering.isEmpty()
                ? Optional.empty()
                : Optional.of(new PodResolver(pod, client.addresses(), settings, answering)
                        .resolve(requireNonNull(client.query()), fullName));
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
