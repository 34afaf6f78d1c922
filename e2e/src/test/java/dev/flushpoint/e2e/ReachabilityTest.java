package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.PlantedFault;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** ServicesReachable: pods are really cut off, and nobody asks for a diagnosis. */
@ExtendWith(CleanNodes.class)
class ReachabilityTest {
    private static final String DROP = "FORWARD -m comment --comment not-ours -j DROP";

    private final Watch iptables = new Watch(Lab.IPTABLES);
    private final Watch nftables = new Watch(Lab.NFTABLES);

    static Stream<Arguments> faults() throws IOException {
        return PlantedFault.all().stream()
                .filter(fault -> fault.writer() != null)
                .flatMap(fault -> Lab.WORKERS.stream().filter(fault::appliesTo).map(node -> Arguments.of(fault, node)));
    }

    @ParameterizedTest
    @MethodSource("faults")
    void aForeignFaultIsNamed(PlantedFault fault, String node) {
        fault.checkWatch(node);
    }

    @Test
    void thePodTakesUnderFiveMebibytes() {
        iptables.awaitReachable();
        assertThat(Long.parseLong(Lab.on(Lab.IPTABLES, "ps", "-o", "rss=", Lab.pid(Lab.IPTABLES, "^/opt/catatonit"))
                        .ok()
                        .strip()))
                .isLessThan(5 * 1024);
    }

    @Test
    void frozenBackendsBlameNoNode() {
        List<Watch> nodes = Watch.all().stream().map(Watch::awaitReachable).toList();
        Instant start = Instant.now();
        String dns = Lab.pid("control", "^/coredns");
        Lab.kill("control", "STOP", dns);
        try {
            nodes.forEach(node -> node.await(ConditionType.ServicesReachable, "BackendsDown"));
            // By now each node has asked the others.
            Lab.sleep(Duration.ofSeconds(30));
            assertThat(nodes).allSatisfy(node -> assertThat(node.since(start)).isEmpty());
        } finally {
            Lab.kill("control", "CONT", dns);
        }
        nodes.forEach(Watch::awaitReachable);
    }

    @Test
    void aNodeThatTheNetworkCutsOffLearnsItFromTheOthers() {
        iptables.awaitReachable();
        Lab.lab(
                        "run",
                        "--",
                        "nft",
                        "table bridge switch { chain ports { type filter hook forward priority 0; ip saddr { 198.18.0.11, 198.18.211.0/24 } ip daddr 198.18.210.0/24 drop; }; }")
                .ok();
        try {
            assertThat(iptables.await(ConditionType.ServicesReachable, "Unreachable")
                            .message())
                    .contains("although other nodes' pods do", "left node worker-iptables on eth0");
        } finally {
            Lab.lab("run", "--", "nft", "delete table bridge switch").ok();
        }
        iptables.awaitReachable();
    }

    /** The lab's CNI enforces no policy, so a rule for the pod's address stands in for that. */
    @ParameterizedTest
    @CsvSource({"'', BlockedByPolicy, flushpoint/limit", "'egress: [{}]', Unreachable, -j DROP"})
    void aPolicyExplainsAFailureOnlyIfItDenies(String rules, String reason, String named) {
        iptables.awaitReachable();
        Lab.apply(
                        "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: limit, namespace: flushpoint}, spec: {podSelector: {}, policyTypes: [Egress], %s}}"
                                .formatted(rules))
                .ok();
        String rule = "FORWARD -s 198.18.211.0/24 -j DROP";
        Lab.shell(Lab.IPTABLES, "iptables -I " + rule).ok();
        try {
            assertThat(iptables.await(ConditionType.ServicesReachable, reason).message())
                    .contains(named);
        } finally {
            Lab.shell(Lab.IPTABLES, "iptables -D " + rule).ok();
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "networkpolicy", "limit").ok();
        }
        iptables.awaitReachable();
    }

    @Test
    void aFlushIsOneIncidentAndAnExperimentIsNamed() {
        nftables.awaitReachable();
        Instant start = Instant.now();
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.LONG);

        assertThat(nftables.await(ConditionType.ServicesReachable, "Unreachable")
                        .message())
                .contains(flush.name());
        flush.abort();
        flush.awaitVerdict(Verdict.Aborted);

        assertThat(nftables.awaitReachable().since(start))
                .extracting(Incident::experiment)
                .containsExactly(flush.name());
    }

    @Test
    void itWorksWithDiagnoseOnlyAndWithoutKubeProxy() {
        try {
            Lab.upgrade("diagnoseOnly=true");
            Lab.eventually(() -> assertThat(nftables.await(ConditionType.ServicesReachable, "Reachable")
                            .message())
                    .doesNotContain(Lab.ECHO));
            // The rules stay, as if another program served the ClusterIPs.
            Lab.signal(Lab.NFTABLES, "KILL", Lab.KUBE_PROXY);
            nftables.await(ConditionType.RulesInSync, "NotApplicable");
            nftables.script("iptables -I " + DROP);
            assertThat(nftables.await(ConditionType.ServicesReachable, "Unreachable")
                            .message())
                    .contains("not-ours");
            nftables.script("iptables -D " + DROP);
            nftables.awaitReachable();
        } finally {
            Lab.shell(Lab.NFTABLES, "iptables -D " + DROP);
            Lab.runProxy();
            Lab.upgrade("diagnoseOnly=false");
            Lab.awaitRollout("deployment/" + Lab.ECHO);
        }
    }

    @Test
    void itCanBeSwitchedOff() {
        try {
            Lab.upgrade("watch.probe=false");
            Lab.eventually(() -> assertThat(Lab.pods("watch-probe")).isEmpty());
            assertThat(iptables.awaitInSync().status().condition(ConditionType.ServicesReachable))
                    .isEmpty();
        } finally {
            Lab.upgrade("watch.probe=true");
        }
        iptables.awaitReachable();
    }

    @Test
    void aStaleUdpEntryShowsAndIsAProblemOnlyWhileItIsRenewed() {
        String flow = "-p udp -s 198.18.211.99 -d 198.19.0.10 --sport 40000 --dport 53";
        iptables.script(
                "conntrack -I %s -r 198.18.210.250 -q 198.18.211.99 --reply-port-src 53 --reply-port-dst 40000 -t 100 2>/dev/null"
                        .formatted(flow));
        try {
            Lab.eventually(
                    () -> assertThat(iptables.status().conntrack().staleUdpEntries())
                            .containsExactly(
                                    "198.18.211.99:40000 to kube-system/kube-dns at 198.19.0.10:53 leads to 198.18.210.250:53"));
            assertThat(iptables.status()
                            .condition(ConditionType.ConntrackHealthy)
                            .orElseThrow()
                            .reason())
                    .isNotEqualTo("StaleUdpEntries");
            Lab.shell(Lab.IPTABLES, "conntrack -U %s -t 120".formatted(flow)).ok();
            iptables.await(ConditionType.ConntrackHealthy, "StaleUdpEntries");
        } finally {
            Lab.shell(Lab.IPTABLES, "conntrack -D " + flow);
        }
        iptables.await(ConditionType.ConntrackHealthy, "Healthy");
    }
}
