package dev.flushpoint.e2e.networks;

import static dev.flushpoint.e2e.networks.CniLab.CNI;
import static dev.flushpoint.e2e.networks.CniLab.from;
import static dev.flushpoint.e2e.networks.CniLab.works;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RealCni;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults of the pod network, on a real CNI. */
@ExtendWith(CniLab.class)
class DiagnosisCases {
    private static final String TUNNELS = "calico|flannel";

    private static void whileInHub(String match, Runnable test) {
        Lab.on(
                        "hub",
                        "nft",
                        "table bridge planted { chain guard { type filter hook forward priority 0; %s drop; }; }"
                                .formatted(match))
                .ok();
        try {
            test.run();
        } finally {
            Lab.on("hub", "nft", "delete table bridge planted").ok();
        }
    }

    /** The route by which a node reaches the far pod. */
    private static String[] routeToFar(String node) {
        return Lab.on(node, "ip", "route", "get", "fibmatch", ClientPods.ip("far"))
                .ok()
                .strip()
                .split(" ");
    }

    private static String named(String code, String node, String service) {
        assertThat(works(node, service)).isFalse();
        return Site.error(code, from(node, service));
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void healthyServicesAreGreen(String node) {
        Stream.of("far", "six", "hosted", ClientPods.near(node))
                .forEach(service -> Site.diagnose(0, from(node, service)));
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void oneConnectionInFiftyIsLost(String node) {
        Lab.on(
                        node,
                        "nft",
                        "table inet planted { chain guard { type filter hook forward priority -10; ip daddr %s tcp flags == syn numgen inc mod 50 == 0 drop comment \"planted\"; }; }"
                                .formatted(ClientPods.ip("far")))
                .ok();
        try {
            assertThat(IntStream.range(0, 50)
                            .filter(_ -> Lab.on(
                                                    node,
                                                    "nsenter",
                                                    "-t",
                                                    ClientPods.pid(node, "client"),
                                                    "-n",
                                                    "curl",
                                                    "--noproxy",
                                                    "*",
                                                    "-s",
                                                    "--connect-timeout",
                                                    "0.7",
                                                    "http://" + TestApp.clusterIp("far"))
                                            .exitCode()
                                    != 0))
                    .hasSize(1);
            DiagnosisStatus status = Site.diagnose(1, from(node, "far"));
            assertThat(Diagnosis.onlyError(status, "DroppedByRule").evidence()).contains("planted");
            assertThat(100.0 * status.attempts().failed() / status.attempts().sent())
                    .isBetween(1.5, 2.5);
        } finally {
            Lab.on(node, "nft", "delete table inet planted").ok();
        }
    }

    @Test
    void aUrlIsFollowedThroughTheIngressController() {
        Lab.lab("ingress").ok();
        try {
            Site.checkout();
            Site.diagnose(0, Site.URL + " " + Site.RESOLVE);

            TestApp.apply(Site.pod("broken", "checkout", "control", "", "http-request return status 500"));
            Site.awaitStatuses(Site.URL, "200", "500");
            assertThat(Site.error("BackendFails", Site.URL + " " + Site.RESOLVE))
                    .contains("broken on control");
        } finally {
            Lab.lab("ingress", "down").ok();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void aMissingRouteNamesTheAgent(String node) {
        CNI.whileStopped(node, () -> {
            Lab.on(node, "ip", "route", "del", routeToFar(node)[0]).ok();
            assertThat(named("BadRoute", node, "far")).contains("is missing", CNI.agent, "is stopped");
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = TUNNELS, disabledReason = "needs a tunnel")
    void aMissingOrOldTunnelEntryNamesTheAgent(String node) {
        CNI.whileStopped(node, () -> {
            String gateway = routeToFar(node)[2];
            String mac = Lab.on(node, "ip", "neigh", "show", gateway, "dev", CNI.tunnel)
                    .ok()
                    .split(" ")[2];
            Lab.on(node, "bridge", "fdb", "del", mac, "dev", CNI.tunnel).ok();
            assertThat(named("LinkBroken", node, "far")).contains("no forwarding entry", mac, CNI.agent);

            Lab.on(node, "ip", "neigh", "del", gateway, "dev", CNI.tunnel).ok();
            assertThat(named("LinkBroken", node, "far")).contains("no neighbour entry for " + gateway, CNI.agent);

            Lab.shell(
                            node,
                            "ip neigh replace %s lladdr 02:00:00:00:00:99 dev %s; bridge fdb add 02:00:00:00:00:99 dev %2$s dst 198.18.0.10"
                                    .formatted(gateway, CNI.tunnel))
                    .ok();
            assertThat(named("LinkBroken", node, "far")).contains("did not come out", mac, CNI.agent);

            Lab.on(node, "bridge", "fdb", "replace", "02:00:00:00:00:99", "dev", CNI.tunnel, "dst", "198.18.0.1")
                    .ok();
            assertThat(named("LinkBroken", node, "far")).contains("packets to 198.18.0.1,", "the node as 198.18.0.10");
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = TUNNELS, disabledReason = "needs a tunnel")
    void aFirewallDropsTheTunnelsPackets(String node) {
        Lab.on(
                        "control",
                        "nft",
                        "table inet planted { chain guard { type filter hook input priority -10; udp dport %d drop comment \"planted\"; }; }"
                                .formatted(CNI.port))
                .ok();
        try {
            assertThat(works(node, "far")).isFalse();
            for (int time = 0; time < Integer.getInteger("cases", 1); time++) {
                assertThat(Site.error("DroppedByRule", from(node, "far")))
                        .contains("UDP port " + CNI.port, "planted", "node control");
            }
        } finally {
            Lab.on("control", "nft", "delete table inet planted").ok();
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = TUNNELS, disabledReason = "needs a tunnel")
    void theNetworkDropsTheTunnelsPackets() {
        whileInHub(
                "ip saddr 198.18.0.12 udp dport " + CNI.port,
                () -> assertThat(named("PacketLost", Lab.NFTABLES, "far"))
                        .contains("left for UDP port %d of 198.18.0.10".formatted(CNI.port)));
    }

    /** The hub drops what has a pod's address as its source, as a cloud's source check does. */
    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = TUNNELS,
            disabledReason = "kube-router masquerades nothing for a node")
    void aLostMasqueradeRuleNamesTheAgent(String node) {
        whileInHub(
                "ip saddr 198.18.128.0/17",
                () -> CNI.whileStopped(node, () -> {
                    assertThat(works(node, "hosted")).isTrue();
                    Lab.shell(
                                    node,
                                    CNI == RealCni.FLANNEL
                                            ? "iptables -t nat -F FLANNEL-POSTRTG"
                                            : node.equals(Lab.IPTABLES)
                                                    ? "iptables -t nat -F cali-nat-outgoing"
                                                    : "nft flush chain ip calico nat-cali-nat-outgoing")
                            .ok();
                    assertThat(named("NotMasqueraded", node, "hosted")).contains(CNI.agent);
                }));
    }
}
