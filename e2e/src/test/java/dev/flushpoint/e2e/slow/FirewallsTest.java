package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Debian's real firewalls and Docker, started on a node. docs/healing.md describes what these cases show. */
@ExtendWith(CleanNodes.class)
@Tag("firewalls")
class FirewallsTest {
    private static final String NODE = Lab.NFTABLES;

    private final Watch watch = new Watch(NODE);
    private String undo;
    private Instant start;

    private void run(String program, String mode) {
        Lab.runProxy("--mode", mode);
        undo = Lab.shell(NODE, """
                echo 'nft flush ruleset; ip link delete docker0 2>/dev/null || true'
                for tool in iptables ip6tables; do echo "$tool-restore <<'END'"; $tool-save 2>/dev/null; echo END; done
                echo "nft -f - <<'END'"; nft list table inet host-firewall; echo END
                echo "sysctl -qp - <<'END'"; sysctl -a -r '^net.ipv[46].(conf.(all|default).(rp_filter|accept_|log_)|icmp_(echo|ignore)|ip_forward$)'; echo END
                """).ok();
        Lab.eventually(() -> assertThat(watch.status().proxy().mode()).hasToString(mode));
        watch.awaitInSync().awaitReachable();
        start = Instant.now();
        Lab.lab(
                        "firewalls",
                        NODE,
                        "--",
                        "bash",
                        Lab.REPO.resolve("e2e/src/test/resources/firewalls.sh").toString(),
                        program)
                .ok();
    }

    @AfterEach
    void putTheNodeBack() {
        Lab.shell(NODE, undo).ok();
        Lab.runProxy();
        watch.forgetIncidents();
    }

    @ParameterizedTest
    @CsvSource({
        "firewalld, iptables, started by firewalld, true",
        "nftables, iptables, The writer was nft, true",
        "nftables, nftables, The writer was nft, false",
        "netfilter-persistent, iptables, The writer was ip, false"
    })
    void theWatchNamesWhatRemovedTheRules(String program, String mode, String words, boolean heals) {
        run(program, mode);

        assertThat(watch.incident(start).cause()).isEqualTo(Incident.Cause.RulesLost);
        Lab.sleep(Duration.ofSeconds(12));
        assertThat(watch.since(start)).anyMatch(incident -> incident.describe().contains(words));
        assertThat(Services.answers(NODE, Lab.ECHO))
                .as("after two sync periods")
                .isEqualTo(heals);
    }

    @ParameterizedTest
    @CsvSource({"ufw, iptables, ufw", "ufw, nftables, ufw", "dockerd, iptables, Docker", "dockerd, nftables, Docker"})
    void theWatchNamesThePolicyThatCutsPodsOff(String program, String mode, String owner) {
        run(program, mode);

        Lab.eventually(() -> assertThat(watch.await(ConditionType.ServicesReachable, "Unreachable")
                        .message())
                .contains("policy DROP of chain FORWARD", "belongs to " + owner));
        watch.awaitInSync();
    }

    /** firewalld accepts what has been through DNAT, so there only a pod's own address is denied. */
    @ParameterizedTest
    @CsvSource({"ufw, iptables, policy DROP", "ufw, nftables, policy DROP", "firewalld, nftables, reject"})
    @ExtendWith(TestApp.class)
    void theFixForADefaultDenyAdmitsOnlyTheClient(String program, String mode, String rule) {
        ClientPods.create();
        String client = ClientPods.pid(NODE, "client");
        String bystander = ClientPods.pid(NODE, "near");
        String server = program.equals("ufw") ? TestApp.clusterIp("far") : ClientPods.ip("far") + ":8080";
        run(program, mode);
        assertThat(ClientPods.downloadsFrom(NODE, client, server)).isFalse();

        DiagnosisStatus status = Diagnosis.of("far", "from: {pod: %s}".formatted(ClientPods.client(NODE)));
        assertThat(status.summary()).contains(rule, "belongs to " + program, "stop-gap", "The lasting change");
        Lab.shell(NODE, status.traces().getFirst().cause().command()).ok();

        assertThat(ClientPods.downloadsFrom(NODE, client, server)).isTrue();
        assertThat(ClientPods.downloadsFrom(NODE, bystander, server)).isFalse();
    }

    @Test
    void firewalldCutsNoPodOffFromServices() {
        run("firewalld", "nftables");
        Lab.sleep(Duration.ofSeconds(12));
        assertThat(watch.awaitInSync().awaitReachable().since(start)).isEmpty();
    }

    @Test
    void netfilterPersistentSparesNftablesMode() {
        run("netfilter-persistent", "nftables");

        Lab.sleep(Duration.ofSeconds(12));
        assertThat(watch.since(start)).isEmpty();
        assertThat(Services.answers(NODE, Lab.ECHO)).isTrue();
    }
}
