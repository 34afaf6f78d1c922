package dev.flushpoint.agent.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.Echoes;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpecBuilder;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.trace.PacketTracer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeTracerTest extends TwoPods {

    private static final ProbeTarget DIRECT =
            new ProbeTarget(PodProbe.Destination.Backend, BACKEND, Tuple.TCP, Set.of());

    @Test
    void aPodThatCallsItsOwnClosedPortGetsTheRefusal() {
        InetSocketAddress closed = Frontend.backend("10.2.0.2:9090");
        ProbeTarget target = new ProbeTarget(PodProbe.Destination.Backend, closed, Tuple.TCP, Set.of());

        try (NodeTracer tracer = tracer(target)) {
            tracer.watchClient("backend", closed.getAddress(), network(backend));
            tracer.watchBackend("backend", closed.getAddress(), network(backend));
            assertThat(tracer.send(1, false).observations())
                    .filteredOn(seen -> seen.role() != TraceReport.Role.Node)
                    .as("the request and the reply, each at the client and the backend")
                    .hasSize(4)
                    .allMatch(seen -> seen.passage().end() == Passage.End.Delivered);
        }
    }

    /** A rollout does this: kube-proxy removes a backend's rule while the trace waits for that backend's answer. */
    @ParameterizedTest
    @CsvSource({
        "nft, endpoint-OLD, false",
        "iptables-nft, KUBE-SEP-OLD, false",
        "iptables-legacy, KUBE-SEP-OLD, false",
        "iptables-nft, OTHER, true",
        "iptables-legacy, OTHER, true"
    })
    void aRuleThatIsGoneWhenTheTraceIsReadIsBlamedUnlessItWasKubeProxys(String tool, String chain, boolean blamed)
            throws IOException {
        boolean nft = tool.equals("nft");
        String script = nft
                ? "nft 'table ip kube-proxy { chain %2$s { ip protocol tcp dnat to 10.2.0.77:8080; }; chain services { jump %2$s; }; }'"
                : "%1$s -t nat -N %2$s; %1$s -t nat -A %2$s -p tcp -j DNAT --to 10.2.0.77:8080; %1$s -t nat -A PREROUTING -j %2$s";
        sh("nft flush table ip kube-proxy; " + script.formatted(tool, chain));

        try (NodeTracer tracer = tracer(SERVICE);
                PodNetwork pod = network(client)) {
            PodProbe sent = sendOnce(pod, handshake(SERVICE, MARKER));
            sh(nft ? "nft flush table ip kube-proxy" : "%1$s -t nat -F; %1$s -t nat -X".formatted(tool));
            TraceReport report = tracer.report(0, sent, true);

            assertThat(report.probe().backend()).isEqualTo("10.2.0.77:8080");
            assertThat(report.observations().getFirst().cause())
                    .matches(cause -> blamed ? cause.kind() == Cause.Kind.TranslatedWrongly : cause == null);
        }
    }

    @Test
    void anotherServicesLegacyRuleDoesNotExcuseAWrongAddress() throws IOException {
        sh("""
                nft flush table ip kube-proxy
                iptables-legacy -t nat -N KUBE-SEP-OTHER
                iptables-legacy -t nat -A KUBE-SEP-OTHER -p tcp -j DNAT --to 10.2.0.77:8080
                iptables-legacy -t nat -A PREROUTING -d 10.96.0.10 -j KUBE-SEP-OTHER
                iptables-legacy -t nat -A PREROUTING -p tcp -j DNAT --to 10.2.0.77:8080""");

        try (NodeTracer tracer = tracer(SERVICE);
                PodNetwork pod = network(client)) {
            PodProbe sent = sendOnce(pod, handshake(SERVICE, MARKER));
            sh("iptables-legacy -t nat -D PREROUTING 2");

            assertThat(tracer.report(0, sent, true)
                            .observations()
                            .getFirst()
                            .cause()
                            .kind())
                    .isEqualTo(Cause.Kind.TranslatedWrongly);
        }
    }

    @Test
    void onlyMarkedPacketsAreTracedAndNothingIsLeft() throws IOException {
        String before = sh("nft list ruleset");
        try (PodNetwork node = PodNetwork.ofNode();
                PodNetwork pod = network(client);
                PacketTracer tracer = new PacketTracer(node.namespace(), FILTER, true, false)) {
            assertThat(sendOnce(pod, handshake(SERVICE, new Marker(MARKER.value() + 1)))
                            .result())
                    .isEqualTo(Result.Answered);
            assertThat(tracer.read()).isEmpty();
            assertThat(sendOnce(pod, handshake(SERVICE, MARKER)).result()).isEqualTo(Result.Answered);
            assertThat(tracer.read()).anyMatch(event -> event.table().equals("kube-proxy"));
            assertThat(sh("nft list ruleset | grep -v 'policy accept'"))
                    .doesNotContainPattern("accept|drop|reject|jump");
        }
        assertThat(sh("nft list ruleset")).isEqualTo(before);
        assertThat(sh("conntrack -L -s 10.1.0.2 2>/dev/null")).isEmpty();
    }

    @Test
    void markedAttemptsAtARateDoNotWaitForOneThatIsLost() throws IOException {
        sh("iptables-nft -A FORWARD -i client -p tcp --syn -m statistic --mode nth --every 1000 --packet 1 -j DROP");
        Schedule pastTheLoss = new Schedule(
                Duration.ofMillis(10),
                Schedule.TIMEOUT,
                Duration.ofSeconds(5),
                Integer.MAX_VALUE,
                attempt -> attempt.number() == 1);

        try (PodNetwork pod = network(client)) {
            List<Attempt> attempts = Prober.send(pod, handshake(SERVICE, MARKER), pastTheLoss);

            assertThat(attempts)
                    .as("with those that began while the second was awaited")
                    .hasSizeGreaterThan(2);
            assertThat(attempts)
                    .allMatch(attempt ->
                            attempt.outcome() == (attempt.number() == 1 ? Outcome.TIMEOUT : Outcome.SUCCESS));
            assertThat(attempts.getFirst().backend()).contains(BACKEND);
        }
    }

    @Test
    void fullSizePacketsGoBothWaysAndTheApplicationGetsNoData() throws IOException {
        assertThat(transfer())
                .extracting(PodProbe::result, PodProbe::fullSize, PodProbe::bothWays)
                .containsExactly(Result.Answered, 1500, true);

        try (Socket accepted = server.accept()) {
            assertThatThrownBy(() -> accepted.getInputStream().read()).hasMessageContaining("reset");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "iptables-nft -A FORWARD -i client -m length --length 1401: -j DROP | LargePacketLost",
                "iptables-nft -A FORWARD -i backend -m length --length 1401: -j DROP | LargePacketLost",
                "iptables-nft -A FORWARD -p tcp --tcp-flags PSH PSH -j DROP | DataLost",
                "ip route change 10.2.0.0/24 dev backend mtu lock 1400; iptables-nft -A OUTPUT -p icmp -j DROP | LargePacketLost",
                // A smaller MTU is no fault if ICMP errors announce it, or if the MSS is clamped to it.
                "ip route change 10.2.0.0/24 dev backend mtu lock 1400; ip route change 10.1.0.0/24 dev client mtu lock 1400 | Answered",
                "iptables-nft -A FORWARD -m length --length 1401: -j DROP; iptables-nft -A FORWARD -p tcp --tcp-flags SYN SYN -j TCPMSS --set-mss 1360 | Answered"
            })
    void aLossAfterTheHandshakeIsSeen(String plant, Result result) throws IOException {
        sh(plant);

        assertThat(transfer().result()).isEqualTo(result);
    }

    private PodProbe transfer() {
        AtomicBoolean wanted = new AtomicBoolean(true);
        NodeInspectionSpec.Target target = new NodeInspectionSpec.Target("backend", "10.2.0.2", 8080, "TCP", "id");
        new Echoes()
                .start(
                        PacketSpecBuilder.builder()
                                .marker(MARKER.value())
                                .backends(List.of(target))
                                .build(),
                        _ -> Optional.of(network(backend)),
                        wanted::get);
        try (PodNetwork pod = network(client)) {
            return sendOnce(pod, new MarkedFlow(DIRECT, MarkedFlow.Kind.TRANSFER, MARKER, "cluster.local", true));
        } finally {
            wanted.set(false);
        }
    }
}
