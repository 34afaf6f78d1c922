package dev.flushpoint.e2e.networks;

import static dev.flushpoint.e2e.networks.CniLab.CNI;
import static dev.flushpoint.e2e.networks.CniLab.works;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.RealCni;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The experiments, the repair and the audit beside a real CNI. */
@ExtendWith(CniLab.class)
class ExperimentCases {
    /** Only kube-proxy in iptables mode notices a flush of everything, within a sync period. */
    @ParameterizedTest
    @CsvSource({
        "worker-iptables, Rules, Failed",
        "worker-iptables, Hooks, Failed",
        "worker-iptables, Everything, Passed",
        "worker-nftables, Rules, Failed",
        "worker-nftables, Hooks, Failed",
        "worker-nftables, Everything, Failed"
    })
    void aFlushCutsThePodsOffAndLeavesTheCniAlone(String node, FlushKind kind, Verdict verdict) {
        String agent = CNI.pid(node);
        Flush flush = Flush.start(
                        node,
                        kind,
                        verdict == Verdict.Passed ? "recoverWithin: 10s" : "recoverWithin: 2s, maxOutage: 5s")
                .awaitInjected();
        if (verdict == Verdict.Failed) {
            assertThat(works(node, "far")).isFalse();
        }

        assertThat(flush.awaitResult(verdict).recoveredBy())
                .isEqualTo(verdict == Verdict.Passed ? RecoveredBy.KubeProxy : RecoveredBy.Agent);
        assertThat(works(node, "far")).isTrue();
        assertThat(CNI.pid(node)).isEqualTo(agent);
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    void aFullConntrackTableDropsAndIsReleased(String node) {
        Pressure pressure =
                Pressure.start(node, "fillPercent: 100, duration: 6s").awaitLevel(node, 100);
        assertThat(works(node, "far")).isFalse();

        pressure.awaitVerdict(Verdict.Failed);
        assertThat(Pressure.fillerEntries(node)).isZero();
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = "calico",
            disabledReason = "only Felix watches kube-proxy's tables")
    void aFlushThatWouldRestartFelixIsRefusedOrNamesIt() {
        String dual = Services.dualStackEcho();
        String felix = CNI.pid(Lab.NFTABLES);
        try {
            Flush.start(Lab.NFTABLES, FlushKind.Everything, Flush.SHORT, dual)
                    .assertRefused(Reason.WouldRestart, CNI.agent);
            assertThat(CNI.pid(Lab.NFTABLES)).isEqualTo(felix);

            assertThat(Flush.start(
                                    Lab.NFTABLES,
                                    FlushKind.Everything,
                                    "recoverWithin: 16s, maxOutage: 20s, acceptRestarts: true",
                                    dual)
                            .awaitComplete()
                            .collateral()
                            .restarted())
                    .contains(new Collateral.Affected(Lab.NFTABLES, null, null, CNI.agent));
        } finally {
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "service", "dual").ok();
            CNI.restart(Lab.NFTABLES);
        }
    }

    @Test
    void theAuditAsksForTheRepairWhichThenWorks() {
        assertThat(Plugin.exits(1, "audit")).startsWith("HIGH    3 of 3 nodes would stay cut off");
        Lab.upgrade("watch.repair=true");
        try {
            Map.of(Lab.IPTABLES, "iptables -t nat -F KUBE-SERVICES", Lab.NFTABLES, "nft flush table ip kube-proxy")
                    .forEach((node, command) -> {
                        Watch watch = new Watch(node).awaitInSync();
                        Instant start = Instant.now();
                        watch.script(command);
                        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
                        assertThat(works(node, "far")).isTrue();
                    });
            assertThat(Lab.plugin("", "audit").output()).contains("on 3 nodes, by the automatic repair");
            Lab.WORKERS.forEach(node -> assertTheCnisLossIsNamed(node, Incident.EndedBy.PartlyRepaired));
        } finally {
            Lab.upgrade("watch.repair=false");
        }
    }

    /** In iptables mode kube-proxy notices this flush, and a requested repair would race with it. */
    @ParameterizedTest
    @CsvSource({"worker-iptables, KubeProxy", "worker-nftables, PartlyRepaired"})
    void aFlushOfTheRulesetNamesTheCniWithTheRepairOff(String node, Incident.EndedBy endedBy) {
        assertTheCnisLossIsNamed(node, endedBy);
    }

    /** The CNI's agent is stopped, so that its rules stay away for as long as the test needs. */
    private static void assertTheCnisLossIsNamed(String node, Incident.EndedBy endedBy) {
        Watch watch = new Watch(node).awaitInSync().awaitReachable();
        Instant start = Instant.now();
        CNI.whileStopped(node, () -> {
            watch.script("nft flush ruleset");

            Incident incident = watch.incident(start);
            System.out.println(incident.describe());
            assertThat(incident.otherOwners()).contains(CNI.owner);
            assertThat(incident.describe())
                    .contains(CNI.agent, CNI == RealCni.FLANNEL ? "not masqueraded" : "not enforced");
            if (endedBy == Incident.EndedBy.PartlyRepaired) {
                assertThat(Plugin.exits(1, "repair " + node))
                        .contains(CNI.agent)
                        .doesNotContain("gave up");
            }
            Lab.sleep(Duration.ofSeconds(8));
            assertThat(watch.incident(start).endedBy()).isNull();
        });
        assertThat(watch.ended(start).endedBy()).isEqualTo(endedBy);
        assertThat(works(node, "far")).isTrue();
        watch.forgetIncidents();
    }
}
