package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes, pods and kube-proxy settings that real clusters have and the lab by default does not. */
@ExtendWith({CleanNodes.class, TestApp.class})
class UnusualNodeTest {
    private static final String ON_NODE = "nodes: {names: [%s]}".formatted(Lab.NFTABLES);

    private final Watch watch = new Watch(Lab.NFTABLES);

    /** Longer than a difference needs to be confirmed. */
    private void assertStaysInSync(Watch node, Instant since) {
        Lab.sleep(Duration.ofSeconds(8));
        assertThat(node.status()
                        .condition(ConditionType.RulesInSync)
                        .orElseThrow()
                        .reason())
                .isEqualTo("InSync");
        assertThat(node.since(since)).isEmpty();
    }

    private static PacketPath nodePortPath(DiagnosisStatus status) {
        return status.paths().stream()
                .filter(path ->
                        path.node().equals(Lab.NFTABLES) && path.frontend().contains("NodePort"))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        worker-iptables | ip nat site | type nat hook postrouting priority 100;
        worker-nftables | ip kube-proxy filter-prerouting | type filter hook prerouting priority -110;
        """)
    void aBaseChainThatKubeProxyDoesNotWriteIsNoDrift(String node, String chain, String hook) {
        Instant start = Instant.now();
        Lab.on(node, "nft", "add chain %s { %s }".formatted(chain, hook)).ok();
        try {
            assertStaysInSync(new Watch(node), start);
            Flush.start(node, FlushKind.Rules, Flush.SHORT).awaitVerdict(Verdict.Failed);
        } finally {
            Lab.on(node, "nft", "delete chain " + chain).ok();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void aNodeOutsideNodePortAddressesIsInSyncAndADiagnosisSaysWhyItHasNoNodePorts(String mode) {
        TestApp.app("web", 1);
        TestApp.service("web", "type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]");
        Lab.runProxy("--mode", mode, "--flag", "--nodeport-addresses=198.18.99.0/24");
        watch.awaitInSync();

        assertStaysInSync(watch, Instant.now());
        assertThat(Diagnosis.green("web", ON_NODE).findings())
                .filteredOn(found -> found.code().equals("NodePortsClosed"))
                .singleElement()
                .satisfies(found -> assertThat(found.evidence()).contains(Lab.NFTABLES, "198.18.99.0/24"));

        int port = Lab.API
                .services()
                .inNamespace(TestApp.NAMESPACE)
                .withName("web")
                .get()
                .getSpec()
                .getPorts()
                .getFirst()
                .getNodePort();
        assertThat(Lab.plugin("", "diagnose", "198.18.0.12:" + port).output())
                .contains("OutsideNodePortAddresses", "198.18.0.12 is not in kube-proxy's nodePortAddresses")
                .doesNotContainIgnoringCase("restart kube-proxy");
    }

    @Test
    void theLossOfTheNodePortAddressesIsDriftAndIsRepaired() {
        Instant start = Instant.now();
        watch.awaitInSync().script("nft flush set ip kube-proxy nodeport-ips");

        assertThat(watch.incident(start).services()).containsExactly("flushpoint/flushpoint-echo");
        Lab.plugin("", "repair", Lab.NFTABLES).ok();
        assertThat(Lab.on(Lab.NFTABLES, "nft", "list set ip kube-proxy nodeport-ips")
                        .ok())
                .contains("198.18.0.12");
        watch.forgetIncidents();
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void anOutsideClientOfALocalServiceKeepsItsAddressWherePodsAreKnownByInterface(String mode) {
        TestApp.apply(Stream.of("control", Lab.NFTABLES)
                .map(node -> ClientPods.pod("web-" + node, node, "command: [/bin/httpd, -f, -p, '8080']")
                        .replaceFirst("app: web-[\\w-]+", "app: web"))
                .collect(Collectors.joining("\n---\n")));
        TestApp.service(
                "web",
                "type: NodePort, externalTrafficPolicy: Local, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]");
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pods", "--all")
                .ok();
        Lab.runProxy(
                "--mode",
                mode,
                "--flag",
                "--detect-local-mode=BridgeInterface",
                "--flag",
                "--pod-bridge-interface=cni0");

        PacketPath path = nodePortPath(Diagnosis.healthy("web", "from: {pod: web-%s}".formatted(Lab.NFTABLES)));

        assertThat(path.backends())
                .containsExactly(new PacketPath.Backend(ClientPods.ip("web-" + Lab.NFTABLES) + ":8080", "100.0%"));
        assertThat(path.masquerade()).isEqualTo(PacketPath.Masquerade.Nobody);
    }

    @Test
    void aRuleThatIsNotUnderstoodMakesOnlyItsServiceUnknown() {
        TestApp.app("web", 1);
        Instant start = Instant.now();
        Lab.shell(
                        Lab.NFTABLES,
                        "nft insert rule ip kube-proxy $(nft list table ip kube-proxy | grep -om1 'service-[A-Z0-9]*-shop/web/tcp/') meta skuid 7 return")
                .ok();

        assertStaysInSync(watch, start);
        assertThat(watch.await(ConditionType.RulesInSync, "InSync").message())
                .contains("Nothing is known of shop/web", "skuid");
        DiagnosisStatus status = Diagnosis.healthy("web", ON_NODE);
        assertThat(Condition.holds(status.conditions(), ConditionType.Ready)).isFalse();
        assertThat(status.notChecked()).anyMatch(skipped -> skipped.reason().contains("does not understand"));
    }

    /** The echo program's second port stands for the sidecar's. */
    @Test
    void aSidecarThatAcceptsOnEveryPortDoesNotHideAWrongTargetPort() {
        TestApp.app("web", 1);
        Lab.shell(
                        "control",
                        "nsenter -t %s -n iptables -t nat -A PREROUTING -p tcp ! --dport 8080 -j REDIRECT --to-ports 7007"
                                .formatted(Lab.pid("control", "^/opt/java/bin/java -Xrs")))
                .ok();
        TestApp.service("web", "selector: {app: web}, ports: [{port: 80, targetPort: 9090}]");
        TestApp.awaitRollout("web");

        DiagnosisStatus status = Diagnosis.of("web");

        // The pod's connection to its own address is not redirected.
        Diagnosis.onlyError(status, "ConnectionRefused");
        assertThat(status.findings())
                .filteredOn(found -> found.code().equals("TargetPortRedirected"))
                .singleElement()
                .satisfies(found -> assertThat(found.evidence()).contains("9090", "8080"));
    }

    /** As NodeLocal DNSCache does it. The node's kubelet stands for the cache, since it listens on every address. */
    @Test
    void aGuardThatTheNodeItselfAnswersIsUp() {
        Services.create("cached", "ports: [{port: 10250, targetPort: 8080}]");
        String script =
                "ip address %1$s %3$s/32 dev lo; iptables -t raw %2$s OUTPUT -d %3$s -j NOTRACK; iptables -t raw %2$s OUTPUT -s %3$s -j NOTRACK";
        Lab.shell(Lab.IPTABLES, script.formatted("add", "-A", Services.clusterIp("cached")))
                .ok();
        try {
            Flush.start(
                            Lab.IPTABLES,
                            FlushKind.Service,
                            Flush.SHORT,
                            "abortIfDown: [{namespace: flushpoint, name: cached, for: 1s}]")
                    .awaitVerdict(Verdict.Failed);
        } finally {
            Lab.shell(
                            Lab.IPTABLES,
                            script.formatted("delete", "-D", Services.clusterIp("cached"))
                                    + "; nft delete table ip raw")
                    .ok();
        }
    }
}
