package dev.flushpoint.agent.trace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each fault is named, and its command is run. Plain sockets show what the command has changed. */
class RemediesTest extends TwoPods {
    private List<Cause> causes() {
        TraceReport report = trace();
        assertThat(report.probe().result().failed()).isTrue();
        return report.observations().stream()
                .flatMap(seen -> Stream.of(seen.cause(), seen.suspect(), seen.change()))
                .filter(Objects::nonNull)
                .toList();
    }

    /** Whether a flow opens. All but the traced one differ from it in one respect. */
    private boolean opens(String flow) {
        return switch (flow) {
            case "traced" -> connects(client, "10.1.0.2:0", "10.96.0.9:80");
            case "other-client" -> connects(client, "10.1.0.3:0", "10.96.0.9:80");
            case "other-port" -> connects(client, "10.1.0.2:0", "10.2.0.2:9090");
            case "other-server" -> connects(client, "10.1.0.2:0", "10.2.0.3:8080");
            case "reverse" -> connects(backend, "10.2.0.2:8080", "10.1.0.2:9090");
            default -> throw new IllegalArgumentException(flow);
        };
    }

    private static boolean connects(Process pod, String from, String to) {
        try (PodNetwork network = network(pod)) {
            return network.call(() -> {
                try (Socket socket = new Socket()) {
                    socket.setOption(StandardSocketOptions.SO_REUSEPORT, true);
                    socket.setSoLinger(true, 0);
                    socket.bind(Frontend.backend(from));
                    socket.connect(Frontend.backend(to), 200);
                    return true;
                } catch (IOException denied) {
                    return false;
                }
            });
        }
    }

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/kernel-faults.csv", delimiter = '|', quoteCharacter = '~')
    void aFaultIsNamedAndItsCommandMendsOnlyThisFlow(
            String plant, Cause.Kind kind, String names, String command, String denied) throws IOException {
        plant(plant);
        List<Cause> causes = causes();
        Cause named = causes.stream()
                .filter(cause -> cause.kind() == kind && cause.what().contains(names))
                .findFirst()
                .orElseThrow(() -> new AssertionError(causes));
        if (command.equals("none")) {
            assertThat(named.command()).isNull();
            assertThat(named.advice()).isNotBlank();
            return;
        }
        assertThat(named.command()).contains(command);
        assertThat(named.advice()).contains("stop-gap");
        sh(named.command());
        assertThat(trace().probe().result()).as("after " + named.command()).isEqualTo(Result.Answered);
        assertThat(opens("traced")).isTrue();
        try (ServerSocket _ = listen(backend, 9090);
                ServerSocket _ = listen(client, 9090)) {
            assertThat(
                            denied == null
                                    ? Stream.<String>empty()
                                    : Stream.of(denied.split(" ")).parallel().filter(this::opens))
                    .as("admitted by " + named.command())
                    .isEmpty();
        }
    }

    @Test
    void theOtherFlowsOpenWhereNothingDeniesThem() throws IOException {
        try (ServerSocket _ = listen(backend, 9090);
                ServerSocket _ = listen(client, 9090)) {
            assertThat(List.of("other-client", "other-port", "other-server", "reverse"))
                    .allMatch(this::opens);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "Selected | iptables-nft -A FORWARD -j DROP | false",
                "Selected | nft 'table inet cni { chain pods { type filter hook forward priority 0; policy drop; }; }' | false",
                "Selected | iptables-nft -P FORWARD DROP | true",
                "Selected | iptables-nft -N ufw-user-forward; iptables-nft -A FORWARD -j ufw-user-forward; iptables-nft -A ufw-user-forward -j DROP | true",
                "Denied | iptables-nft -N DOCKER-USER; iptables-nft -A FORWARD -j DOCKER-USER; iptables-nft -A DOCKER-USER -j DROP | false",
                "OtherKinds | iptables-nft -N POD-1; iptables-nft -A FORWARD -j POD-1; iptables-nft -A POD-1 -j DROP | false",
                "OtherKinds | iptables-nft -A FORWARD -j DROP | true"
            })
    void aRuleThatAPolicyCouldExplainGetsNoCommand(PacketSpec.Policies policies, String plant, boolean command)
            throws IOException {
        remedies = new Remedies(policies, remedies.client(), Remedies.StandsFor.ITSELF);
        plant(plant);
        assertThat(causes().getFirst().command() != null).isEqualTo(command);
    }

    @Test
    void anAddressThatOtherClientsShareGetsNoAccept() throws IOException {
        plant("iptables-nft -t nat -A POSTROUTING -j MASQUERADE; $BACKEND iptables-nft -P INPUT DROP");

        assertThat(causes()).singleElement().satisfies(cause -> {
            assertThat(cause.command()).isNull();
            assertThat(cause.advice()).contains("masqueraded to 10.2.0.1");
        });
    }

    @Test
    void aRoutingRuleIsBypassedOnlyForAHostsOwnPackets() throws IOException {
        plant("$BACKEND ip rule add pref 9 to 10.1.0.2 prohibit");

        assertThat(causes())
                .isNotEmpty()
                .allSatisfy(cause ->
                        assertThat(cause.command()).containsPattern("pref 8 (iif lo|from 10.2.0.2) to 10.1.0.2"));
    }

    @Test
    void bridgesAreNotSentIntoADefaultDeny() throws IOException {
        try (PodNetwork node = PodNetwork.ofNode();
                NetworkStack stack = new NetworkStack(node.namespace())) {
            assertThat(BridgeCause.of(stack, IpFamily.IPv4, "").command()).isNotNull();
            plant("iptables-nft -P FORWARD DROP");
            assertThat(BridgeCause.of(stack, IpFamily.IPv4, "").command()).isNull();
        }
    }

    @Test
    void theWatchGivesNoCommandThatWouldMendOnlyItsOwnProbes() throws IOException {
        remedies = Remedies.FOR_ALL_PODS;
        plant("iptables-nft -P FORWARD DROP");
        assertThat(causes().getFirst().command()).isNull();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "iptables-nft -P FORWARD DROP | false",
                "iptables-nft -A FORWARD -j DROP | ",
                "iptables-nft -N cali-tw-1; iptables-nft -A FORWARD -j cali-tw-1; iptables-nft -A cali-tw-1 -j DROP | true",
                "iptables-nft -N cali-from-wl-dispatch; iptables-nft -A FORWARD -j cali-from-wl-dispatch; iptables-nft -A cali-from-wl-dispatch -m comment --comment 'Unknown interface' -j DROP | false"
            })
    void aDropSaysWhetherItIsAPolicys(String plant, Boolean policy) throws IOException {
        plant(plant);
        assertThat(causes().getFirst().policy()).isEqualTo(policy);
    }

    /** The server's reply is dropped by a rule, and something else on the way only looks like a cause. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "$BACKEND ip xfrm policy add src 0.0.0.0/0 dst 0.0.0.0/0 dir out action block mark 0xe00 mask 0xf00",
                "$BACKEND ip xfrm policy add src 0.0.0.0/0 dst 0.0.0.0/0 proto udp dir out action block",
                "ip address add 169.254.7.1/24 dev backend; iptables-nft -t nat -N ISTIO_POSTRT; iptables-nft -t nat -A POSTROUTING -j ISTIO_POSTRT; iptables-nft -t nat -A ISTIO_POSTRT -j SNAT --to 169.254.7.127"
            })
    void whatDoesNotApplyToThePacketIsNotBlamed(String plant) throws IOException {
        plant(plant + "; $BACKEND iptables-nft -A OUTPUT -j DROP");
        assertThat(causes()).extracting(Cause::kind).containsExactly(Cause.Kind.DroppedByRule);
    }

    /** AWS sends a pod's packets out of the node when a security group applies to it. */
    @Test
    void aPodWhoseRouteIsInAnotherTableGetsNoRouteThatWouldBypassIt() throws IOException {
        plant(
                "ip route del 10.2.0.0/24; ip route add 10.2.0.0/21 dev client; ip route add 10.2.0.2 dev backend table 8");
        assertThat(causes()).noneMatch(cause -> cause.kind() == Cause.Kind.BadRoute || cause.command() != null);
    }

    /** GKE sends a packet between two pods of one node out of the node, and back. */
    @Test
    void aPacketThatLeavesTheNodeAndReturnsIsFollowed() throws IOException {
        Process router = new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec sleep 60").start();
        assertThat(router.getInputStream().read()).isPositive();
        try {
            plant("""
                    ip link add uplink up type veth peer name eth0 netns %1$d; ip address add 10.3.0.1/24 dev uplink
                    nsenter -t %1$d -n sh -ec 'ip link set eth0 up; ip address add 10.3.0.2/24 dev eth0; ip route add default via 10.3.0.1; sysctl -qw net.ipv4.ip_forward=1'
                    ip route add default via 10.3.0.2 table 8; ip rule add pref 9 iif client lookup 8
                    iptables-nft -A FORWARD -i uplink -j DROP
                    """.formatted(router.pid()));
            assertThat(causes())
                    .singleElement()
                    .extracting(Cause::what)
                    .asString()
                    .contains("-i uplink -j DROP");
        } finally {
            sh("ip link del uplink");
            router.destroy();
        }
    }
}
