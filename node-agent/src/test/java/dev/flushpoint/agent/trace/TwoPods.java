package dev.flushpoint.agent.trace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.KernelFixture;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.trace.TraceFilter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.StandardSocketOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** This JVM's network namespace is the node. It routes between a client pod and a backend pod, and has one Service. */
abstract class TwoPods extends KernelFixture {
    static final Marker MARKER = new Marker(0xabcdef);
    static final InetSocketAddress BACKEND = Frontend.backend("10.2.0.2:8080");
    static final ProbeTarget SERVICE = new ProbeTarget(
            PodProbe.Destination.ClusterIP, Frontend.backend("10.96.0.9:80"), Tuple.TCP, Set.of(BACKEND));
    static final TraceFilter FILTER = new TraceFilter(Tuple.TCP, MARKER, Set.of(80, 8080));

    Process client;
    Process backend;
    ServerSocket server;
    Remedies remedies = new Remedies(
            PacketSpec.Policies.None, List.of(InetAddress.ofLiteral("10.1.0.2")), Remedies.StandsFor.ITSELF);

    @BeforeEach
    void connect() throws IOException {
        client = pod("client", 1);
        backend = pod("backend", 2);
        sh("sysctl -qw net.ipv4.ip_forward=1");
        loadNftables(
                "table ip kube-proxy { chain services { type nat hook prerouting priority -100; ip daddr 10.96.0.9 tcp dport 80 dnat to 10.2.0.2:8080; }; }");
        server = listen(backend, 8080);
    }

    @AfterEach
    void disconnect() throws IOException {
        server.close();
        sh("""
                ip link del client; ip link del backend; ip link del group 9 || true; ip route flush table main; ip xfrm policy flush; nft flush ruleset
                for pref in 8 9; do ip rule del pref $pref || true; done
                ip address del 10.96.0.9 dev lo || true
                iptables-legacy -F; conntrack -F; until ipset destroy; do sleep 0.05; done
                """);
        client.destroy();
        backend.destroy();
    }

    /** The pod has the addresses .2 and .3 of its subnet. */
    private static Process pod(String name, int subnet) throws IOException {
        Process pod = new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec sleep 60").start();
        assertThat(pod.getInputStream().read()).isPositive();
        sh("""
                ip link add %1$s up type veth peer name eth0 netns %3$d
                ip address add 10.%2$d.0.1/24 dev %1$s
                nsenter -t %3$d -n sh -ec 'ip link set lo up; ip link set eth0 up; for host in 2 3; do ip address add 10.%2$d.0.$host/24 dev eth0; done; ip route add default via 10.%2$d.0.1'
                """.formatted(name, subnet, pod.pid()));
        return pod;
    }

    static ServerSocket listen(Process pod, int port) {
        try (PodNetwork network = network(pod)) {
            return network.call(() -> {
                try {
                    ServerSocket socket = new ServerSocket();
                    socket.setOption(StandardSocketOptions.SO_REUSEPORT, true);
                    socket.bind(new InetSocketAddress(port));
                    return socket;
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
        }
    }

    /** The script may use $CLIENT and $BACKEND, which run a command in that pod. */
    void plant(String script) throws IOException {
        sh("CLIENT='nsenter -t %d -n' BACKEND='nsenter -t %d -n'; %s".formatted(client.pid(), backend.pid(), script));
    }

    static String sh(String script) throws IOException {
        Process shell = new ProcessBuilder("bash", "-ec", script)
                .redirectErrorStream(true)
                .start();
        String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
        assertThat(shell.onExit().join().exitValue())
                .as("%s: %s", script, output)
                .isZero();
        return output;
    }

    static PodNetwork network(Process pod) {
        return PodNetwork.at(Path.of("/proc/" + pod.pid() + "/ns/net"));
    }

    static MarkedFlow handshake(ProbeTarget target, Marker marker) {
        return new MarkedFlow(target, MarkedFlow.Kind.HANDSHAKE, marker, "cluster.local", false);
    }

    static PodProbe sendOnce(PodNetwork from, MarkedFlow flow) {
        return flow.target()
                .result(Prober.send(from, flow, Schedule.once(Schedule.TIMEOUT)).getLast());
    }

    NodeTracer tracer(ProbeTarget target) {
        return new NodeTracer(
                "node",
                handshake(target, MARKER),
                Stream.of(BACKEND.getPort()),
                new TraceScope(remedies, Set.of(BACKEND), Map.of(), null),
                new ScriptedProxy(TOOLS, ProxyInfo.Mode.nftables, folder));
    }

    TraceReport trace() {
        try (NodeTracer tracer = tracer(SERVICE)) {
            tracer.watchClient("client", InetAddress.ofLiteral("10.1.0.2"), network(client));
            tracer.watchBackend("backend", BACKEND.getAddress(), network(backend));
            return tracer.send(1, false);
        }
    }
}
