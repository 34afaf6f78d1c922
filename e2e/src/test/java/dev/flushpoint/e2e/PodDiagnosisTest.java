package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Found;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Diagnoses from a pod, beyond the faults of {@link PlantedFaultsTest}. */
@ExtendWith({ClientPods.class, CleanNodes.class})
class PodDiagnosisTest {
    private static final String NODE = Lab.NFTABLES;
    private static final String CLIENT = ClientPods.client(NODE);
    private static final String FROM = "from: {pod: %s}".formatted(CLIENT);
    private static final String DROP = "FORWARD -p tcp --dport 8080 -m comment --comment planted -j DROP";

    private static void whileDropping(String node, String rule, Runnable test) {
        Lab.shell(node, "iptables -I " + rule).ok();
        try {
            test.run();
        } finally {
            Lab.shell(node, "iptables -D " + rule).ok();
        }
    }

    private static Condition.Status ready(DiagnosisStatus status) {
        return Condition.find(status.conditions(), ConditionType.Ready)
                .orElseThrow()
                .status();
    }

    @Test
    void aHealthyServiceIsSeenToWorkFromEveryPod() {
        for (String node : Lab.WORKERS) {
            for (String service : List.of("far", "six", ClientPods.near(node))) {
                for (String pod : List.of(ClientPods.client(node), ClientPods.near(node), "far")) {
                    DiagnosisStatus status = Diagnosis.green(service, "from: {pod: %s}".formatted(pod));
                    // A pod reaches its own address over loopback.
                    int size =
                            pod.equals(service) ? 65_535 : pod.equals("far") && service.equals("six") ? 65_536 : 1500;
                    assertThat(status.views().getFirst().probes())
                            .allMatch(probe -> probe.result() == PodProbe.Result.Answered)
                            .anyMatch(probe -> probe.to() == PodProbe.Destination.DNS)
                            .anyMatch(probe -> Objects.equals(probe.fullSize(), size) && probe.bothWays());
                }
            }
        }
    }

    @Test
    void theEchoServiceIsProbedOverUdpFromAnotherNamespace() {
        String output = Plugin.exits(0, "diagnose flushpoint/flushpoint-echo -o json --from shop/" + CLIENT);
        assertThat(output)
                .containsPattern(
                        "\"to\" ?: \"NodePort\",\\s+\"address\" ?: \"[^\"]+\",\\s+\"protocol\" ?: \"UDP\",\\s+\"result\" ?: \"Answered\"");
    }

    @Test
    void aRolloutGivesNoError() {
        TestApp.app("web", 3);
        try {
            for (int round = 0; round < 3; round++) {
                Lab.kubectl("-n", TestApp.NAMESPACE, "rollout", "restart", "deployment/web")
                        .ok();
                IntStream.range(0, 3)
                        .forEach(_ -> Lab.WORKERS.forEach(node ->
                                Diagnosis.healthy("web", "from: {pod: %s}".formatted(ClientPods.client(node)))));
            }
        } finally {
            Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "deployment/web", "service/web")
                    .ok();
        }
    }

    @Test
    void connectionsThatAnExitingBackendRefusesAreExplainedByItsLeaving() {
        TestApp.app("web", 4);
        try {
            Lab.runProxy("--min-sync-period", "4s");
            CompletableFuture<DiagnosisStatus> diagnosis =
                    CompletableFuture.supplyAsync(() -> Diagnosis.healthy("web", FROM, "for: 30s"));
            Lab.eventually(() -> assertThat(Lab.API
                            .resources(ServiceDiagnosis.class)
                            .inNamespace(TestApp.NAMESPACE)
                            .list()
                            .getItems())
                    .anyMatch(each ->
                            !each.getStatus().complete() && each.getStatus().attempts() != null));
            // Each sync starts a period in which an exited pod stays in the rules. The first ones may come at once.
            for (int replicas = 3; replicas > 0; replicas--) {
                Lab.kubectl("-n", TestApp.NAMESPACE, "scale", "deployment/web", "--replicas=" + replicas)
                        .ok();
                TestApp.awaitRollout("web");
            }
            DiagnosisStatus status = diagnosis.join();

            assertThat(ready(status)).as(status.toString()).isEqualTo(Condition.Status.Unknown);
            assertThat(status.findings())
                    .filteredOn(found -> found.code().equals("UnreachableFromPod"))
                    .singleElement()
                    .satisfies(found -> assertThat(found.evidence()).contains("left during the diagnosis"));
        } finally {
            Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "deployment/web", "service/web")
                    .ok();
        }
    }

    @Test
    void withoutFromAPodOfEachNodeStandsIn() {
        whileDropping(NODE, DROP, () -> {
            DiagnosisStatus status = Diagnosis.of("far", "nodes: {names: [%s]}".formatted(NODE));
            assertThat(Diagnosis.onlyError(status, "DroppedByRule").evidence()).contains("planted", NODE);
            assertThat(status.views())
                    .filteredOn(view -> view.node().equals(NODE))
                    .extracting(DiagnosisStatus.View::pod)
                    .containsExactly("shop/" + CLIENT, null);
        });
    }

    @Test
    void aFailureOfTheNodeItselfIsTracedAndKeepsItsCode() {
        whileDropping(
                NODE,
                DROP.replace("FORWARD", "OUTPUT"),
                () -> assertThat(Diagnosis.broken(
                                        "far",
                                        Hop.Connectivity,
                                        "PodUnreachable",
                                        "nodes: {names: [%s]}".formatted(NODE))
                                .evidence())
                        .contains("planted", "chain OUTPUT"));
    }

    /** The lab's CNI enforces no policy, so a rule drops what an enforcing CNI would. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "podSelector: {matchLabels: {app: client-worker-nftables}}, policyTypes: [Egress] | egress  | -d 198.18.210.0/24",
                "podSelector: {matchLabels: {app: far}}, ingress: [{from: [{podSelector: {matchLabels: {app: far}}}]}] | ingress | -p tcp --dport 8080"
            })
    void aPolicyThatDeniesIsNamed(String spec, String direction, String match) {
        TestApp.apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {%s}}"
                .formatted(spec));
        try {
            assertThat(Diagnosis.green("far", FROM).findings())
                    .extracting(Found::code)
                    .contains("NetworkPolicyNotEnforced");
            whileDropping(NODE, "FORWARD -s %s %s -j DROP".formatted(ClientPods.ip(CLIENT), match), () -> {
                assertThat(ClientPods.downloads(NODE, ClientPods.pid(NODE, "client"), "far"))
                        .isFalse();
                assertThat(Diagnosis.broken("far", Hop.NetworkPolicy, "NetworkPolicyDenies", FROM)
                                .evidence())
                        .contains("shop/closed", "for " + direction, "TCP port 8080");
            });
        } finally {
            Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "networkpolicy/closed")
                    .ok();
        }
    }

    @Test
    void anEntryThatPinsTheClientToAGoneDnsBackendIsNamed() {
        String pid = ClientPods.pid(NODE, "client");
        // busybox's nslookup cannot choose its source port, so the client is the shell's own UDP socket.
        // It stays open as a real client's does. Otherwise a probe could get its port, and then delete the entry.
        String pinned = """
            exec 3<>/dev/udp/198.19.0.10/53
            port=$(ss -Hun | grep -oP ':\\K\\d+(?= +198.19.0.10:53)')
            nsenter -t 1 -n conntrack -I -p udp -t 60 -s %1$s -d 198.19.0.10 --sport $port --dport 53 \\
              -r 198.18.210.250 -q %1$s --reply-port-src 53 --reply-port-dst $port --dst-nat 198.18.210.250
            printf '\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\7cluster\\5local\\0\\0\\1\\0\\1' >&3
            timeout 1 head -c1 <&3 && exit 1
            sleep 600 >/dev/null 2>&1 &
            echo $!
            """.formatted(ClientPods.ip(CLIENT));
        String holder = Lab.on(NODE, "nsenter", "-t", pid, "-n", "bash", "-ec", pinned)
                .ok()
                .lines()
                .toList()
                .getLast();
        try {
            Found error = Diagnosis.broken("far", Hop.Conntrack, "StaleUdpEntries", FROM);

            assertThat(error.evidence()).contains(NODE, "shop/" + CLIENT, "198.18.210.250:53");
            Lab.shell(NODE, error.remedy().split("`")[1]).ok();
            Diagnosis.green("far", FROM);
        } finally {
            Lab.kill(NODE, "TERM", holder);
        }
    }

    @Test
    void probesAreSentAsTheContainersUser() {
        TestApp.apply(
                ClientPods.pod("user", NODE, "command: [/bin/sleep, '88888'], securityContext: {runAsUser: 1000}"));
        try {
            Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pod/user")
                    .ok();
            Lab.shell(
                            NODE,
                            "nsenter -t %s -n iptables -A OUTPUT -p tcp -m owner --uid-owner 1000 -j REJECT"
                                    .formatted(
                                            Lab.pid(NODE, "^/bin/sleep 88888").strip()))
                    .ok();
            assertThat(Diagnosis.broken("far", Hop.Connectivity, "DroppedByRule", "from: {pod: user}")
                            .evidence())
                    .contains("--uid-owner 1000");
        } finally {
            Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "pod/user").ok();
        }
    }

    @Test
    void aFrozenBackendIsNamed() {
        String pid = ClientPods.pid("control", "far");
        Lab.kill("control", "STOP", pid);
        try {
            assertThat(Diagnosis.broken("far", Hop.TargetPort, "BackendNotAccepting", FROM)
                            .evidence())
                    .contains("far has 1 connections", "stopped");
        } finally {
            Lab.kill("control", "CONT", pid);
        }
    }

    @Test
    void inLegacyModeTheCountersNameTheRule() {
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");
        Lab.eventually(() -> assertThat(ClientPods.downloads(NODE, ClientPods.pid(NODE, "client"), "far"))
                .isTrue());
        Diagnosis.green("far", FROM);
        Map.of(
                        "-t filter %s " + DROP,
                        "DroppedByRule",
                        "-t nat %s PREROUTING -d 198.19.0.0/16 -m comment --comment planted -j ACCEPT",
                        "NotTranslated")
                .forEach((rule, code) -> {
                    Lab.shell(NODE, "iptables-legacy " + rule.formatted("-I")).ok();
                    try {
                        assertThat(Diagnosis.broken("far", Hop.Connectivity, code, FROM)
                                        .evidence())
                                .contains("iptables-legacy", "planted");
                    } finally {
                        Lab.shell(NODE, "iptables-legacy " + rule.formatted("-D"))
                                .ok();
                    }
                });
    }

    @Test
    void whereKubeProxysRulesAreNotReadTheProbesAndTheTraceStillRun() {
        // The agent takes this interface for a sign of an eBPF data plane.
        Lab.on(NODE, "ip", "link", "add", "cilium_host", "type", "veth", "peer", "name", "cilium_net")
                .ok();
        try {
            assertThat(Diagnosis.green("far", FROM).notChecked())
                    .anyMatch(skipped -> skipped.check().equals("Rules"));
            whileDropping(NODE, DROP, () -> Diagnosis.broken("far", Hop.Connectivity, "DroppedByRule", FROM));
        } finally {
            Lab.on(NODE, "ip", "link", "del", "cilium_host").ok();
        }
    }

    @Test
    void anExperimentIsNamedAsTheCause() {
        Flush flush = Flush.start(NODE, FlushKind.Rules, "recoverWithin: 50s, maxOutage: 60s");
        Lab.eventually(() -> assertThat(ClientPods.downloads(NODE, ClientPods.pid(NODE, "client"), "far"))
                .isFalse());

        Found error = Diagnosis.broken("far", Hop.Rules, "RulesDiffer", FROM);

        assertThat(error.evidence()).startsWith("the experiment RuleFlushExperiment/");
        Plugin.exits(0, error.remedy().split("`")[1].replace("kubectl flushpoint ", ""));
        flush.awaitComplete();
    }

    @Test
    void theTraceGoesWithAKilledAgent() {
        // The sender does not exist, so the agent keeps its trace table while it waits.
        String waiting = """
            {apiVersion: flushpoint.dev/v1alpha1, kind: NodeInspection,
             metadata: {name: waiting, labels: {flushpoint.dev/node: %1$s}},
             spec: {node: %1$s, service: {namespace: shop, name: far}, domain: cluster.local,
               packets: {marker: 7, podOnly: true, dnsService: {namespace: kube-system, name: kube-dns},
                 trace: {sender: nobody, backendNamespace: shop,
                   probe: {to: Backend, address: '198.18.210.250:80', protocol: TCP, result: TimedOut}}}}}
            """.formatted(NODE);
        Lab.apply("---\n" + waiting).ok();
        try {
            Lab.eventually(
                    () -> assertThat(Lab.on(NODE, "nft", "list", "ruleset").ok())
                            .contains("table inet flushpoint-trace-000007", "flags owner"));
            Lab.on(NODE, "iptables-save").ok();
            Lab.signalAgent(NODE, "KILL");
            Lab.awaitProduct();
            assertThat(Lab.on(NODE, "nft", "list", "tables").ok()).doesNotContain("flushpoint");
        } finally {
            Lab.kubectl("delete", "nodeinspection/waiting").ok();
        }
    }

    @Test
    void theChartCanShowTheNodesRulesToTenantsOrTurnTracingOff() {
        try {
            Lab.upgrade("diagnosis.showNodeDetails=true");
            whileDropping(
                    NODE,
                    DROP,
                    () -> assertThat(Diagnosis.run("far", FROM).getStatus().summary())
                            .contains("planted"));
            Lab.upgrade("diagnosis.trace=false");
            whileDropping(NODE, DROP, () -> {
                DiagnosisStatus status = Diagnosis.of("far", FROM);
                assertThat(Diagnosis.onlyError(status, "UnreachableFromPod").evidence())
                        .contains("diagnosis.trace");
                assertThat(status.traces()).isEmpty();
            });
        } finally {
            Lab.upgrade("diagnosis.trace=true", "diagnosis.showNodeDetails=false");
        }
    }

    @Test
    void thePluginPrintsTheCauseFirstAndNoUnrelatedRisk() {
        whileDropping(NODE, DROP, () -> {
            String line = "diagnose shop/far --from " + CLIENT;
            assertThat(Plugin.exits(1, line))
                    .containsSubsequence(
                            "Error DroppedByRule",
                            "planted",
                            "Fix:",
                            "request pod shop/" + CLIENT,
                            "STOPPED",
                            "Selector",
                            "--risks")
                    .doesNotContain("NoPreStop", "status.");
            assertThat(Plugin.exits(1, line + " --risks")).contains("NoPreStop");
        });
        assertThat(Plugin.exits(3, "diagnose shop/far --from client-worker-nftable"))
                .contains("did you mean " + CLIENT);
        assertThat(ready(Diagnosis.of("far", "from: {pod: 'No Such/Pod'}"))).isEqualTo(Condition.Status.Unknown);
    }
}
