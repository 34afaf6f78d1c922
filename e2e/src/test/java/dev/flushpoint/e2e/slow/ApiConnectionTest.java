package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The agent's connections to the API server die without a reset. */
@ExtendWith(CleanNodes.class)
class ApiConnectionTest {
    private static final String NODE = Lab.NFTABLES;
    private final Watch watch = new Watch(NODE);

    /** Drops the packets of the agent's open connections, which after a failover go to the ClusterIP. New ones work. */
    private static void dropOpenConnections() {
        String ports = Lab.shell(
                        NODE,
                        "ss -Htnp state established '( dport = :6443 or dport = :443 )' | grep 'pid=%s,' | awk '{print $3}' | sed 's/.*://' | paste -sd,"
                                .formatted(Lab.pid(NODE, Lab.AGENT)))
                .ok()
                .strip();
        cut("tcp sport { %s } drop".formatted(ports), "tcp dport { %s } drop".formatted(ports));
    }

    private static void cut(String out, String in) {
        Lab.on(
                        NODE,
                        "nft",
                        "table inet cut { chain out { type filter hook output priority 0; %s; }; chain in { type filter hook input priority 0; %s; }; }"
                                .formatted(out, in))
                .ok();
    }

    @AfterEach
    void reconnect() {
        Lab.on(NODE, "nft", "delete table inet cut");
        Lab.awaitProduct();
    }

    private static void within30Seconds(ThrowingRunnable assertion) {
        await().pollInSameThread().atMost(Duration.ofSeconds(30)).untilAsserted(assertion);
    }

    @Test
    void aFlushIsReportedOverNewConnections() {
        Lab.runProxy();
        watch.awaitInSync();
        dropOpenConnections();
        watch.script("nft flush table ip kube-proxy");
        try {
            within30Seconds(() -> assertThat(watch.status()
                            .condition(ConditionType.RulesInSync)
                            .orElseThrow()
                            .reason())
                    .isEqualTo("RulesLost"));
            assertThat(Lab.plugin("", "nodes").exitCode()).isOne();
            assertThat(Lab.plugin("", "doctor").output()).contains("not ready");
        } finally {
            Lab.runProxy();
        }
    }

    @Test
    void aServiceThatIsDeletedMeanwhileIsNoLoss() {
        Services.createWorking("leaving", NODE);
        watch.awaitInSync();
        Lab.sleep(Duration.ofSeconds(5));
        Instant start = Instant.now();
        dropOpenConnections();
        Lab.kubectl("-n", Lab.NAMESPACE, "delete", "service/leaving").ok();
        Lab.sleep(Duration.ofSeconds(30));
        assertThat(watch.since(start)).isEmpty();
        assertThat(watch.status()
                        .condition(ConditionType.RulesInSync)
                        .orElseThrow()
                        .reason())
                .isEqualTo("InSync");
        assertThat(Lab.get(Lab.agent(NODE), "/metrics"))
                .contains("flushpoint_agent_api_connected 1", "flushpoint_drift_services 0");
    }

    @Test
    void anAgentThatIsCutOffIsSeenToBeStale() {
        watch.awaitInSync();
        // kubelet and kube-proxy use the API server's other address.
        cut(
                "ip daddr { 198.18.0.1, 198.19.0.1 } tcp dport { 443, 6443 } drop",
                "ip saddr 198.18.0.1 tcp sport 6443 drop");
        within30Seconds(() -> assertThat(Lab.get(Lab.agent(NODE), "/metrics"))
                .contains("flushpoint_agent_api_connected 0")
                .containsPattern("condition\\{type=\"RulesInSync\",?} -1"));
        watch.await(ConditionType.RulesInSync, "AgentAway");
        assertThat(Lab.plugin("", "nodes").exitCode()).isEqualTo(3);

        Lab.on(NODE, "nft", "delete table inet cut").ok();
        within30Seconds(() -> assertThat(watch.status()
                        .condition(ConditionType.RulesInSync)
                        .orElseThrow()
                        .reason())
                .isEqualTo("InSync"));
    }

    @Test
    void aDeadAddressInTheFileIsPassedOverAndNamed() {
        Lab.shell(NODE, "sed -i '1i 198.18.0.3:6443' /run/flushpoint/api-servers")
                .ok();
        Lab.deleteAgent(NODE);
        try {
            Lab.awaitProduct();
            assertThat(Lab.API.pods().resource(Lab.agent(NODE)).getLog()).contains("198.18.0.3:6443");
            assertThat(Lab.on(NODE, "cat", "/run/flushpoint/api-servers").ok()).isEqualTo("198.18.0.1:6443\n");
        } finally {
            if (Lab.on(NODE, "grep", "198.18.0.3", "/run/flushpoint/api-servers")
                            .exitCode()
                    == 0) {
                Lab.on(NODE, "rm", "/run/flushpoint/api-servers").ok();
                Lab.deleteAgent(NODE);
            }
        }
    }
}
