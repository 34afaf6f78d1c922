package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith({CleanNodes.class, TestApp.class})
class DiagnosisTest {
    private static final String WEB = "selector: {app: web}, ";
    private static final String PORT = "ports: [{port: 80, targetPort: 8080}]";

    @Test
    @Tag("gate")
    void namesTheApplicationsOwnMistakes() {
        TestApp.deploy("unready", 1, "readinessProbe: {httpGet: {path: /healthz, port: 9}, periodSeconds: 1}");
        TestApp.service("unready", "selector: {app: unready}, " + PORT);
        TestApp.deploy("shy", 1, "flushpoint.test/pause:lab", "command: [/bin/httpd, -f, -p, '127.0.0.1:8080']");
        TestApp.service("shy", "selector: {app: shy}, " + PORT);
        TestApp.service("typo", "selector: {app: wbe}, " + PORT);
        TestApp.service("number", WEB + "ports: [{port: 80}]");
        TestApp.service("name", WEB + "ports: [{port: 80, targetPort: htp}]");
        TestApp.app("web", 1);
        TestApp.awaitRollout("shy");

        assertThat(Diagnosis.broken("typo", Hop.Selector, "SelectorMatchesNoPod")
                        .evidence())
                .contains("app=wbe", "has app=web");
        assertThat(Diagnosis.broken("unready", Hop.Readiness, "NoPodReady").evidence())
                .contains("Running", "GET /healthz on port 9", "connection refused");
        assertThat(Diagnosis.broken("number", Hop.TargetPort, "TargetPortNotListening")
                        .evidence())
                .contains("port 80", "8080");
        assertThat(Diagnosis.broken("name", Hop.TargetPort, "TargetPortNameUnknown")
                        .evidence())
                .contains("htp");
        assertThat(Diagnosis.broken("shy", Hop.TargetPort, "BoundToLoopback").evidence())
                .contains("127.0.0.1");
        assertThat(Diagnosis.broken("wbe", Hop.Service, "ServiceNotFound").remedy())
                .contains("Did you mean web");
        TestApp.apply(
                "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {ingressClassName: ngnix, defaultBackend: {service: {name: web, port: {number: 80}}}}}");
        assertThat(Diagnosis.broken("web", Hop.Ingress, "IngressClassNotFound").evidence())
                .contains("ngnix");
    }

    @Test
    void namesTheClustersFaults() {
        TestApp.app("web", 2);
        Lab.on(Lab.NFTABLES, "nft", "flush table ip kube-proxy").ok();
        assertThat(Diagnosis.broken("web", Hop.Rules, "RulesDiffer").evidence())
                .contains(Lab.NFTABLES, "hook")
                .doesNotContain(Lab.IPTABLES, Lab.ECHO);
        Lab.runProxy();
        new Watch(Lab.NFTABLES).awaitInSync();

        Lab.signal(Lab.NFTABLES, "STOP", Lab.KUBE_PROXY);
        try {
            Lab.kubectl("-n", TestApp.NAMESPACE, "scale", "deployment/web", "--replicas=1")
                    .ok();
            new Watch(Lab.NFTABLES).await(ConditionType.RulesInSync, "ProxyStalled");
            assertThat(Diagnosis.broken("web", Hop.KubeProxy, "KubeProxyUnhealthy")
                            .evidence())
                    .contains(Lab.NFTABLES, "stale");
        } finally {
            Lab.signal(Lab.NFTABLES, "CONT", Lab.KUBE_PROXY);
        }

        Pressure pressure =
                Pressure.start(Lab.IPTABLES, "fillPercent: 100, duration: 2m").awaitLevel(Lab.IPTABLES, 100);
        assertThat(Diagnosis.broken("web", Hop.Conntrack, "ConntrackFull").evidence())
                .contains(Lab.IPTABLES);
        pressure.abort();
        pressure.awaitComplete();

        scaleDns(0);
        try {
            Diagnosis.broken("web", Hop.DNS, "DnsNotAnswering");
        } finally {
            scaleDns(1);
        }
    }

    private static void scaleDns(int replicas) {
        Lab.kubectl("-n", "kube-system", "scale", "deployment/coredns", "--replicas=" + replicas)
                .ok();
        Lab.awaitRollout("kube-system", "deployment/coredns");
        Lab.eventually(() -> assertThat(Lab.API
                        .pods()
                        .inNamespace("kube-system")
                        .withLabel("k8s-app", "kube-dns")
                        .list()
                        .getItems())
                .hasSize(replicas));
    }

    @Test
    void healthyServicesOfEveryTypeRaiseNoError() {
        Map<String, String> variants = Map.of(
                "headless",
                WEB + "clusterIP: None, " + PORT,
                "outside",
                "type: ExternalName, externalName: example.invalid",
                "ports",
                WEB + "ports: [{name: a, port: 80, targetPort: 8080}, {name: b, port: 7007}]",
                "udp",
                WEB + "ports: [{port: 7007, protocol: UDP}]",
                "dual",
                WEB + "ipFamilyPolicy: RequireDualStack, type: NodePort, " + PORT,
                "manual",
                "ports: [{port: 80}]");
        variants.forEach(TestApp::service);
        TestApp.apply(
                "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: manual, labels: {kubernetes.io/service-name: manual}}, addressType: IPv4, ports: [{name: '', port: 6443}], endpoints: [{addresses: [198.18.0.1]}]}");
        TestApp.app("web", 3);
        TestApp.service(
                "local",
                WEB
                        + "type: NodePort, externalTrafficPolicy: Local, internalTrafficPolicy: Local, sessionAffinity: ClientIP, "
                        + PORT);

        DiagnosisStatus web = Diagnosis.healthy("web");
        assertThat(web.notChecked()).isEmpty();
        assertThat(web.findings())
                .extracting(DiagnosisStatus.Found::code)
                .containsExactly("NoPreStop", "NoDisruptionBudget", "AllOnOneNode");
        assertThat(web.paths())
                .hasSize(2)
                .allSatisfy(path -> assertThat(path.backends())
                        .extracting(PacketPath.Backend::share)
                        .containsExactly("33.3%", "33.3%", "33.3%"));
        variants.keySet().forEach(Diagnosis::healthy);
        assertThat(Diagnosis.healthy("local").paths()).anyMatch(PacketPath::affinity);
        assertThat(Diagnosis.of("manual").notChecked())
                .anyMatch(skipped -> skipped.reason().contains("never probed"));

        Lab.kubectl("-n", TestApp.NAMESPACE, "annotate", "service/web", Names.SILENCE + "=NoPreStop, AllOnOneNode")
                .ok();
        Lab.kubectl("-n", TestApp.NAMESPACE, "rollout", "restart", "deployment/web")
                .ok();
        IntStream.range(0, 4)
                .forEach(_ ->
                        assertThat(Diagnosis.healthy("web").silenced()).containsExactly("NoPreStop", "AllOnOneNode"));
    }

    @Test
    void aNodeWithoutAnAgentIsNotChecked() {
        TestApp.app("web", 1);
        Lab.signalAgent(Lab.NFTABLES, "STOP");
        try {
            DiagnosisStatus status = Diagnosis.healthy("web", "nodes: {names: [%s]}".formatted(Lab.NFTABLES));
            assertThat(Condition.find(status.conditions(), ConditionType.Ready)
                            .orElseThrow()
                            .status())
                    .isEqualTo(Condition.Status.Unknown);
            assertThat(status.notChecked())
                    .extracting(DiagnosisStatus.Skipped::node)
                    .containsExactly(Lab.NFTABLES);
            assertThat(status.findings()).anyMatch(found -> found.code().equals("NoPreStop"));
        } finally {
            Lab.signalAgent(Lab.NFTABLES, "CONT");
        }
        Lab.eventually(
                () -> assertThat(Lab.API.resources(NodeInspection.class).list().getItems())
                        .isEmpty());
    }
}
