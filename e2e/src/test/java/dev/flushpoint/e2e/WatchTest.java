package dev.flushpoint.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.Census;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ConnectionHolder;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Schedule;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Drift detection: rules are really lost, with no experiment. */
@ExtendWith(CleanNodes.class)
class WatchTest {
    private final Watch iptables = new Watch(Lab.IPTABLES);
    private final Watch nftables = new Watch(Lab.NFTABLES);

    @Test
    @Tag("gate")
    void aNatFlushIsSeenAndItsWriterNamed() {
        Watch control = new Watch("control").awaitInSync();
        Instant start = Instant.now();
        int pid = control.script("iptables -t nat -F");
        try {
            assertThat(control.await(ConditionType.RulesInSync, "RulesLost").status())
                    .isEqualTo(Condition.Status.False);
            Incident incident = control.incident(start);
            System.out.println(incident.describe());
            assertThat(incident.writer())
                    .extracting(Writer::command, Writer::pid)
                    .containsExactly("iptables", pid);
            assertThat(incident.services()).contains("default/kubernetes", "flushpoint/flushpoint-echo");
            assertThat(incident.prediction().within()).isEqualTo("2h");
            Lab.eventually(
                    () -> assertThat(Lab.kubectl("describe", "node", "control").ok())
                            .containsPattern("Warning +RulesLost.*iptables \\(pid " + pid));
            assertThat(Lab.get(Lab.agent("control"), "/metrics"))
                    .containsPattern("condition\\{type=\"RulesInSync\",?} 0");
        } finally {
            Lab.lab("proxy", "control").ok();
        }
        assertThat(control.ended(start).endedBy()).isEqualTo(Incident.EndedBy.ProxyRestart);
    }

    @Test
    void anNftFlushIsSeenAndItsWriterNamed() {
        Lab.runProxy();
        nftables.awaitInSync();
        Instant start = Instant.now();
        int pid = nftables.script("nft flush table ip kube-proxy");
        assertThat(nftables.incident(start).writer())
                .extracting(Writer::command, Writer::pid)
                .containsExactly("nft", pid);
        Lab.runProxy();
    }

    @Test
    void oneDeletedBackendRuleIsSeenUntilKubeProxyRewritesIt() {
        iptables.awaitInSync();
        Instant start = Instant.now();
        int pid = iptables.script(
                "chain=$(iptables -t nat -S KUBE-SERVICES | grep 'echo:http ' | grep -o 'KUBE-SVC.*'); iptables -t nat -D $chain 2");
        Incident incident = iptables.incident(start);
        Lab.on(Lab.IPTABLES, "iptables", "-t", "mangle", "-X", "KUBE-PROXY-CANARY")
                .ok();
        assertThat(incident.message()).contains("lacks backend");
        assertThat(incident.services()).containsExactly("flushpoint/flushpoint-echo");
        assertThat(incident.writer().pid()).isEqualTo(pid);
        assertThat(iptables.ended(start).endedBy()).isEqualTo(Incident.EndedBy.KubeProxy);
        Lab.eventually(() -> Lab.on(Lab.IPTABLES, "iptables", "-t", "mangle", "-S", "KUBE-PROXY-CANARY")
                .ok());
    }

    @Test
    void onLegacyTheWriterIsUnknownAndOtherBackendsRulesAreLeftovers() {
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");
        Lab.eventually(() -> assertThat(nftables.status().proxy())
                .extracting(ProxyInfo::backend)
                .isEqualTo(ProxyInfo.Backend.legacy));
        nftables.awaitInSync();
        Lab.shell(
                        Lab.NFTABLES,
                        "iptables-nft -t nat -N KUBE-SERVICES; iptables-nft -t nat -A KUBE-SERVICES -d 198.19.9.9 -j RETURN")
                .ok();
        assertThat(nftables.await(ConditionType.RulesInSync, "LeftoverRules").message())
                .contains("iptables-nft holds");
        Instant start = Instant.now();
        nftables.script("iptables-legacy -t nat -F");
        assertThat(nftables.incident(start).writer().whyUnknown()).contains("iptables-legacy");
        Lab.runProxy();
    }

    @Test
    void anExperimentIsLabelledAsOne() {
        nftables.awaitInSync();
        Instant start = Instant.now();
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.SHORT);
        flush.awaitVerdict(Verdict.Failed);
        assertThat(nftables.ended(start))
                .extracting(Incident::experiment, Incident::writer, Incident::endedBy)
                .containsExactly(flush.name(), null, Incident.EndedBy.Experiment);
        Flush.start(Lab.NFTABLES, FlushKind.Rules, "testRepair: true")
                .assertRefused(Reason.RepairIsOff, "watch.repair");
    }

    @Test
    void aFrozenKubeProxyIsReportedOnceAServiceChanges() {
        nftables.awaitInSync();
        Lab.signal(Lab.NFTABLES, "STOP", Lab.KUBE_PROXY);
        try {
            Services.create("newcomer", 8080);
            assertThat(nftables.await(ConditionType.RulesInSync, "ProxyStalled").message())
                    .contains("flushpoint/newcomer");
            nftables.await(ConditionType.ProxyHealthy, "NotAnswering");
        } finally {
            Lab.signal(Lab.NFTABLES, "CONT", Lab.KUBE_PROXY);
        }
        nftables.awaitInSync().await(ConditionType.ProxyHealthy, "Healthy");
    }

    @Test
    void aNodeWithoutKubeProxyIsNotCalledHealthy() {
        Lab.runProxy("--mode", "none");
        assertThat(nftables.await(ConditionType.RulesInSync, "NotApplicable").status())
                .isEqualTo(Condition.Status.Unknown);
        nftables.await(ConditionType.ProxyHealthy, "ProxyGone");
        Lab.deleteAgent(Lab.NFTABLES);
        nftables.await(ConditionType.ProxyHealthy, "NotApplicable");
        Lab.runProxy();
        Lab.awaitProduct();
    }

    @Test
    void kubectlShowsEachNodeAndACensusNamesTheConsumers() throws IOException {
        iptables.awaitInSync();
        assertThat(Lab.kubectl("get", "nodedataplanes").ok())
                .containsPattern("MODE +VERSION +SYNC-PERIOD +RULES +PROXY +CONNTRACK-%")
                .containsPattern("worker-iptables +iptables +1.34.3 +5s +InSync +Healthy +\\d+");
        Process holder = ConnectionHolder.start(Lab.IPTABLES, Services.clusterIp(Lab.ECHO), 7007, 200);
        try {
            Lab.shell(
                            Lab.IPTABLES,
                            "conntrack -I -p udp -s 198.18.211.99 -d %s --sport 40000 --dport 7008 -r 198.18.210.250 -q 198.18.211.99 --reply-port-src 7007 --reply-port-dst 40000 -t 30"
                                    .formatted(Services.clusterIp(Lab.ECHO)))
                    .ok();
            Lab.eventually(() -> assertThat(Pressure.entries(Lab.IPTABLES)).isGreaterThan(200));
            String request = Instant.now().toString();
            Lab.kubectl("annotate", "--overwrite", "nodedataplane", Lab.IPTABLES, Names.CENSUS + "=" + request)
                    .ok();
            Lab.eventually(() -> assertThat(iptables.status().conntrack().census())
                    .isNotNull()
                    .extracting(Census::request)
                    .isEqualTo(request));
        } finally {
            holder.getOutputStream().close();
        }
        Census census = iptables.status().conntrack().census();
        assertThat(census.byService().getFirst())
                .matches(top -> top.name().equals("flushpoint/flushpoint-echo") && top.entries() >= 200);
        assertThat(census.byClient().getFirst().name()).isEqualTo("198.18.0.11");
        assertThat(census.byState())
                .anyMatch(state -> state.name().equals("TCP ESTABLISHED") && state.entries() >= 200);
        assertThat(census.deadUdpBackends())
                .containsExactly(new Census.Share("flushpoint/flushpoint-echo to 198.18.210.250:7007", 1));
    }

    @Test
    void everyMetricThatTheAlertsAndTheDashboardNameIsServed() throws IOException {
        iptables.awaitInSync();
        String served;
        String template = "ruleFlush: {nodes: {names: [%s]}, flush: Rules, dryRun: true}".formatted(Lab.IPTABLES);
        try (Schedule schedule = Schedule.apply("metrics", "schedule: '@yearly', template: {%s}".formatted(template))) {
            schedule.makeDue(5);
            schedule.awaitResults(1);
            served = Lab.get(Lab.agent(Lab.IPTABLES), "/metrics")
                    + Lab.get(Lab.pods("operator").getFirst(), "/metrics");
        }
        String queries = Files.readString(Lab.REPO.resolve("helm/monitoring/alerts.yaml"))
                + Files.readString(Lab.REPO.resolve("helm/monitoring/dashboard.json"))
                        .replace("\\", "")
                        .replaceAll("(, )?node=~\"\\$node\"", "");
        assertThat(Pattern.compile("(flushpoint_\\w+)(?:\\{([^}]*)})?")
                        .matcher(queries)
                        .results())
                .hasSizeGreaterThan(15)
                .allSatisfy(query -> assertThat(served)
                        .containsPattern("(?m)^" + query.group(1) + "[{ ].*" + requireNonNullElse(query.group(2), "")));
    }
}
