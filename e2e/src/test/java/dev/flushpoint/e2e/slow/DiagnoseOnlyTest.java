package dev.flushpoint.e2e.slow;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The most confined install: an agent that is not privileged, and the chart's NetworkPolicies. */
@ExtendWith(ClientPods.class)
class DiagnoseOnlyTest {
    @TempDir
    Path folder;

    @BeforeAll
    static void confine() {
        Lab.upgrade("diagnoseOnly=true", "networkPolicy.enabled=true");
    }

    @AfterAll
    static void release() {
        Lab.upgrade("diagnoseOnly=false", "networkPolicy.enabled=false");
        Lab.awaitRollout("deployment/" + Lab.ECHO);
    }

    @Test
    void theAgentIsNotPrivilegedAndHelmTestPasses() {
        String status = Lab.on(Lab.IPTABLES, "cat", "/proc/%s/status".formatted(Lab.pid(Lab.IPTABLES, Lab.AGENT)))
                .ok();
        assertThat(status).contains("Seccomp:\t2");
        assertThat(status.replaceFirst("(?s).*CapBnd:\t(\\w+).*", "$1"))
                .as("SETUID, SETPCAP, NET_ADMIN, NET_RAW, SYS_CHROOT, SYS_PTRACE and SYS_ADMIN")
                .isEqualTo("00000000002c3180");
        assertThat(Lab.helm("test", "flushpoint", "--logs").ok()).contains("This cluster is ready");
    }

    @ParameterizedTest
    @CsvSource({"worker-iptables, iptables -t nat -F KUBE-SERVICES", "worker-nftables, nft flush table ip kube-proxy"})
    void aFlushIsSeenWithItsWriterAndRepaired(String node, String flush) {
        Watch watch = new Watch(node).awaitInSync();
        Instant start = Instant.now();
        int writer = watch.script(flush);
        watch.await(ConditionType.RulesInSync, "RulesLost");
        assertThat(watch.incident(start).describe()).contains("(pid %d)".formatted(writer));
        assertThat(exits(0, "repair " + node)).contains("rules match the API");
    }

    @Test
    void aForeignRuleIsNamedByTheWatchAndByADiagnosis() {
        Watch watch = new Watch(Lab.IPTABLES).awaitReachable();
        String rule = "FORWARD -m comment --comment not-ours -j DROP";
        watch.script("iptables -I " + rule);
        try {
            watch.await(ConditionType.ServicesReachable, "Unreachable");
            assertThat(exits(1, "nodes --unhealthy")).contains("not-ours");
            assertThat(exits(1, "diagnose shop/far --from " + ClientPods.client(Lab.IPTABLES)))
                    .contains("DroppedByRule", "not-ours");
        } finally {
            watch.script("iptables -D " + rule);
        }
        watch.awaitReachable();
    }

    @Test
    void aHealthyServiceIsSeenWholeAndTheEvidenceCanBeTaken() {
        assertThat(exits(0, "diagnose shop/far --from " + ClientPods.client(Lab.NFTABLES)))
                .contains("Not checked: 0.");
        assertThat(exits(0, "census " + Lab.IPTABLES)).containsPattern("\\d+ +TCP ESTABLISHED");
        exits(0, "bundle %s -o %s".formatted(Lab.IPTABLES, folder.resolve("bundle.zip")));
    }
}
