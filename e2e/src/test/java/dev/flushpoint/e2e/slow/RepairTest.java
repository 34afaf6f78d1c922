package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The automatic repair. */
@ExtendWith(CleanNodes.class)
class RepairTest {
    @BeforeAll
    static void turnOn() {
        Lab.upgrade("watch.repair=true");
    }

    @AfterAll
    static void turnOff() {
        Lab.upgrade("watch.repair=false");
    }

    @ParameterizedTest
    @CsvSource({
        "worker-iptables, iptables -t nat -F KUBE-SERVICES",
        "control, iptables -t nat -F",
        "worker-iptables, iptables -F KUBE-FORWARD",
        "worker-nftables, nft flush table ip kube-proxy",
        "worker-nftables, nft delete table ip kube-proxy"
    })
    void trafficReturnsWithNoExperiment(String node, String command) {
        Watch watch = new Watch(node).awaitInSync();
        Instant start = Instant.now();
        watch.script(command);
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
        assertThat(Services.answers(node, Lab.ECHO)).isTrue();
        Lab.eventually(() -> assertThat(
                        Lab.on(node, "iptables", "-t", "mangle", "-S").ok().contains("KUBE-PROXY-CANARY"))
                .isEqualTo(!node.equals(Lab.NFTABLES)));
        Lab.eventually(() -> Kernel.settled(node));
    }

    /** Only the whole dump brings back one rule of a chain that still has others. */
    @Test
    void oneRuleReturns() {
        Watch watch = new Watch(Lab.IPTABLES).awaitInSync();
        // A Service that has changed lately is given time, in which an earlier repair's resync would get there first.
        Lab.rest(Duration.ofSeconds(8));
        Instant start = Instant.now();
        watch.script(
                "iptables -t nat -S KUBE-SERVICES | grep 'flushpoint-echo:http cluster' | sed 's/^-A/-D/' | xargs iptables -t nat");
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.Repair);
        assertThat(Services.answers(Lab.IPTABLES, Lab.ECHO)).isTrue();
    }

    @Test
    void aWriterThatKeepsComingBackIsLoud() {
        Watch watch = new Watch("control").awaitInSync();
        for (int round = 0; round < 3; round++) {
            Instant start = Instant.now();
            watch.script("iptables -t nat -F");
            watch.ended(start);
        }
        assertThat(watch.await(ConditionType.RulesStable, "RepeatedLoss").message())
                .contains("The writer was iptables");
    }

    @Test
    void itStandsAsideUnlessTheExperimentTestsIt() {
        assertThat(Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT)
                        .awaitResult(Verdict.Failed)
                        .recoveryTrigger())
                .isEqualTo(RecoveryTrigger.Deadline);
        assertThat(Flush.start(Lab.NFTABLES, FlushKind.Rules, "testRepair: true")
                        .awaitResult(Verdict.Passed))
                .extracting(FlushResult::recoveredBy, FlushResult::recoveryTrigger)
                .containsExactly(RecoveredBy.Agent, RecoveryTrigger.AutoRepair);
    }
}
