package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.PartialFailureTest;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What must work on every shape of the lab. 'make test-options' starts each shape and runs this. */
@ExtendWith(CleanNodes.class)
@TestMethodOrder(MethodOrderer.MethodName.class)
class MainCases {
    private static final boolean ON_VM = "yes".equals(System.getenv("FLUSHPOINT_LAB_CGROUP_V2"));
    private static final String PROBES = ON_VM ? "probes: {interval: 200ms, timeout: 2s}" : "probes: {}";

    /** Only the VM has cgroup v2. */
    static List<String> nodes() {
        return ON_VM ? List.of(Lab.IPVS) : Lab.WORKERS;
    }

    @ParameterizedTest
    @MethodSource("nodes")
    void aFlushIsMeasuredAndUndone(String node) {
        new Watch(node).awaitInSync().awaitReachable();

        FlushResult result = Flush.start(node, FlushKind.Rules, "recoverWithin: 2s, maxOutage: 4s", PROBES)
                .awaitResult(Verdict.Failed);

        assertThat(result.recoveredBy()).isEqualTo(RecoveredBy.Agent);
        assertThat(Services.answers(node, Lab.ECHO)).isTrue();
    }

    @Test
    void aFullTableDropsAndIsReleased() {
        String node = nodes().getFirst();

        Pressure.start(node, "fillPercent: 100, duration: 4s, " + PROBES).awaitVerdict(Verdict.Failed);

        assertThat(Pressure.fillerEntries(node)).isZero();
    }

    @ParameterizedTest
    @MethodSource("nodes")
    void aRealLossIsSeenAndRepaired(String node) {
        Watch watch = new Watch(node).awaitInSync();
        Instant start = Instant.now();

        watch.script(Map.of(
                        Lab.IPTABLES, "iptables -t nat -F KUBE-SERVICES; ip6tables -t nat -F KUBE-SERVICES",
                        Lab.NFTABLES, "nft 'flush table ip kube-proxy; flush table ip6 kube-proxy'",
                        Lab.IPVS, "ipvsadm --clear")
                .get(node));

        assertThat(watch.incident(start).cause()).isEqualTo(Incident.Cause.RulesLost);
        Lab.plugin("", "repair", node).ok();
        assertThat(Services.answers(node, Lab.ECHO)).isTrue();
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
    }

    @ParameterizedTest
    @MethodSource("nodes")
    @ExtendWith(TestApp.class)
    void aDiagnosisNamesAForeignDrop(String node) {
        new Watch(node).awaitInSync().awaitReachable();
        TestApp.app("web", 1);
        ClientPods.start("client", node);
        Diagnosis.healthy("web", "from: {pod: client}");
        String rule = "%s %%s %s -p tcp --dport 8080 -m comment --comment planted -j DROP"
                .formatted(
                        TestApp.clusterIp("web").contains(":") ? "ip6tables" : "iptables",
                        ON_VM ? "OUTPUT" : "FORWARD");

        Lab.shell(node, rule.formatted("-I")).ok();
        try {
            assertThat(Diagnosis.broken("web", Hop.Connectivity, "DroppedByRule", "from: {pod: client}")
                            .evidence())
                    .contains("planted", node);
        } finally {
            Lab.shell(node, rule.formatted("-D")).ok();
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = "FLUSHPOINT_LAB_TWO_API_SERVERS",
            matches = "yes",
            disabledReason = "needs --two-api-servers")
    void bothApiServersAreReplacedDuringFlushes() {
        for (String node : Lab.WORKERS) {
            Instant start = Instant.now();
            Flush flush = Flush.start(node, FlushKind.Rules, "recoverWithin: 2s, maxOutage: 8s")
                    .awaitInjected();

            Lab.lab("replace-api-server").ok();

            assertThat(flush.awaitResult(Verdict.Failed).recoveredBy()).isEqualTo(RecoveredBy.Agent);
            Lab.awaitProduct();
            assertThat(Watch.all())
                    .allSatisfy(watch -> assertThat(watch.awaitInSync().since(start))
                            .allMatch(incident -> incident.experiment() != null));
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = "FLUSHPOINT_LAB_CGROUP_V2",
            matches = "yes",
            disabledReason = "needs --cgroup-v2")
    void theDeadMansSwitchOutlivesTheAgentsCgroup() {
        new Watch(Lab.IPVS).awaitInSync();
        Flush flush = Flush.start(Lab.IPVS, FlushKind.Rules, "recoverWithin: 2s, maxOutage: 20s", PROBES)
                .awaitInjected();

        Lab.shell(Lab.IPVS, "echo 1 > /sys/fs/cgroup/agent/cgroup.kill").ok();

        assertThat(Services.answers(Lab.IPVS, Lab.ECHO)).isFalse();
        Lab.eventually(() -> assertThat(Services.answers(Lab.IPVS, Lab.ECHO)).isTrue());
        Lab.lab("install").ok();
        assertThat(flush.awaitComplete()
                        .condition(ConditionType.Restored)
                        .orElseThrow()
                        .status())
                .isEqualTo(Condition.Status.True);
    }

    @Test
    @ExtendWith(TestApp.class)
    @EnabledIfEnvironmentVariable(
            named = "FLUSHPOINT_LAB_NETWORK",
            matches = "vxlan",
            disabledReason = "needs --network vxlan")
    void aDiagnosisFollowsAPacketIntoTheTunnel() {
        PartialFailureTest.web(2, 2);
        String rule = "iptables %s INPUT -p udp --dport 8472 -m comment --comment planted -j DROP";
        Lab.shell(Lab.IPTABLES, rule.formatted("-I")).ok();
        try {
            assertThat(ClientPods.downloadsFrom(
                            Lab.NFTABLES, ClientPods.pid(Lab.NFTABLES, "client"), ClientPods.ip("web-1") + ":8080"))
                    .isFalse();
            for (int time = 0; time < Integer.getInteger("cases", 1); time++) {
                assertThat(Site.error("DroppedByRule", "shop/web --from " + ClientPods.client(Lab.NFTABLES)))
                        .contains("UDP port 8472", "planted", "node " + Lab.IPTABLES);
            }
        } finally {
            Lab.shell(Lab.IPTABLES, rule.formatted("-D")).ok();
        }
    }
}
