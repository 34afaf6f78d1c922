package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Monitoring;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The shipped alerts, in a real Prometheus. Only their waiting times are shortened, by the chart's own values. */
@ExtendWith(CleanNodes.class)
@Tag("prometheus")
class AlertsTest {
    private Monitoring monitoring;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        Watch.all().forEach(watch -> watch.awaitInSync().awaitReachable());
        monitoring = new Monitoring(
                folder,
                Stream.of("RulesDrifted", "ServicesUnreachable", "ConntrackNearlyFull", "AgentDown")
                        .map("monitoring.alerts.Flushpoint%s.for=4s"::formatted)
                        .toArray(String[]::new));
    }

    @AfterEach
    void stop() {
        monitoring.close();
    }

    private void awaitState(String node, String state, String... alerts) {
        Lab.eventually(() -> Stream.of(alerts)
                .forEach(alert -> assertThat(monitoring.alerts(node)).containsEntry("Flushpoint" + alert, state)));
    }

    @Test
    void aFlushAForeignRuleAndADeadAgentFire() {
        new Watch(Lab.NFTABLES).script("nft flush table ip kube-proxy");
        new Watch(Lab.IPTABLES).script("iptables -I FORWARD -j DROP");
        Lab.signalAgent("control", "STOP");
        try {
            awaitState(Lab.NFTABLES, "active", "RulesDrifted", "ServicesUnreachable");
            awaitState(Lab.IPTABLES, "active", "ServicesUnreachable");
            awaitState("control", "active", "AgentDown");
            Lab.eventually(() -> assertThat(monitoring.query("flushpoint_nodes_unwatched == 1"))
                    .hasSize(1));
        } finally {
            Lab.signalAgent("control", "CONT");
            new Watch(Lab.IPTABLES).script("iptables -D FORWARD -j DROP");
            Lab.runProxy();
        }
        Lab.eventually(
                () -> assertThat(monitoring.alerts(Lab.IPTABLES)).doesNotContainKey("FlushpointServicesUnreachable"));
        assertThat(monitoring.query("increase(flushpoint_outage_seconds_sum{node='worker-iptables'}[5m]) > 4"))
                .as(() -> "An Unknown condition or a failed scrape also ends the alert: %s%n%s"
                        .formatted(
                                monitoring.query(
                                        "{__name__=~'up|flushpoint_dataplane_condition',type=~'|ServicesReachable',node='worker-iptables'}[20s]"),
                                Lab.API
                                        .pods()
                                        .resource(Lab.agent(Lab.IPTABLES))
                                        .tailingLines(20)
                                        .getLog()))
                .hasSize(1);
        Lab.awaitProduct();
    }

    @Test
    void aGameDayIsInhibitedOnItsOwnNodeOnly() {
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
        new Watch(Lab.IPTABLES).script("iptables -I FORWARD -j DROP");
        try {
            awaitState(Lab.NFTABLES, "suppressed", "RulesDrifted", "ServicesUnreachable");
            awaitState(Lab.IPTABLES, "active", "ServicesUnreachable");
        } finally {
            new Watch(Lab.IPTABLES).script("iptables -D FORWARD -j DROP");
            flush.abort();
        }
        flush.awaitVerdict(Verdict.Aborted);
    }

    @Test
    void aFullTableFires() {
        try {
            // The last entries do not fit, so the tool fails.
            Lab.shell(Lab.NFTABLES, """
                    seq %d | awk '{ print "-I -p udp -s 203.0.113.1 -d 203.0.113." 2 + int($1 / 60000), "--sport",
                        1 + $1 %% 60000, "--dport 9 -t 120 -u ASSURED,SEEN_REPLY" }' | conntrack --load-file - 2>/dev/null
                    """.formatted(Pressure.limit()));
            // Only a packet that finds no room counts as a drop, and an entry that the tool could not add does not.
            Lab.shell(Lab.NFTABLES, "for i in $(seq 2000); do echo >/dev/udp/127.0.0.1/9 || true; done 2>/dev/null")
                    .ok();
            awaitState(Lab.NFTABLES, "active", "ConntrackNearlyFull", "ConntrackDropping");
        } finally {
            Lab.shell(Lab.NFTABLES, "conntrack -D -s 203.0.113.1 >/dev/null").ok();
        }
        new Watch(Lab.NFTABLES).await(ConditionType.ConntrackHealthy, "Healthy");
    }

    @Test
    void aTableThatAnExperimentFillsIsInhibited() {
        Pressure pressure = Pressure.start(Lab.IPTABLES, "fillPercent: 100, duration: 15s");
        awaitState(Lab.IPTABLES, "suppressed", "ConntrackDropping");
        pressure.awaitVerdict(Verdict.Failed);
        new Watch(Lab.IPTABLES).await(ConditionType.ConntrackHealthy, "Healthy");
    }

    @Test
    void everyQueryOfTheDashboardIsValidForOneNode() throws IOException {
        JsonNode dashboard = new ObjectMapper()
                .readTree(Lab.REPO.resolve("helm/monitoring/dashboard.json").toFile());
        assertThat(dashboard.findValuesAsText("expr"))
                .filteredOn(query -> !query.contains("flushpoint_experiments_total"))
                .hasSizeGreaterThan(10)
                .allSatisfy(query ->
                        Lab.eventually(() -> assertThat(monitoring.query(query.replace("$node", Lab.IPTABLES)))
                                .as(query)
                                .isNotEmpty()));
    }
}
