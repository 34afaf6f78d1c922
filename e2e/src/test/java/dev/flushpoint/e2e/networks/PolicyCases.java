package dev.flushpoint.e2e.networks;

import static dev.flushpoint.e2e.networks.CniLab.CNI;
import static dev.flushpoint.e2e.networks.CniLab.awaitWorking;
import static dev.flushpoint.e2e.networks.CniLab.from;
import static dev.flushpoint.e2e.networks.CniLab.works;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.RealCni;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Policies, on a CNI that enforces them. */
@ExtendWith(CniLab.class)
class PolicyCases {
    private static final String ENFORCING = "calico|kube-router";
    private static final String CLIENTS =
            "{podSelector: {matchExpressions: [{key: app, operator: In, values: [client-worker-iptables, client-worker-nftables]}]}}";

    private static void policy(String name, String spec) {
        TestApp.apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s}, spec: {%s}}"
                .formatted(name, spec));
    }

    private static void calico(String kind, String name, String spec) {
        TestApp.apply("{apiVersion: crd.projectcalico.org/v1, kind: %s, metadata: {name: %s}, spec: {%s}}"
                .formatted(kind, name, spec));
    }

    private static String denied(String code, String node) {
        awaitWorking(node, ClientPods.near(node), false);
        return Site.error(code, from(node, ClientPods.near(node)));
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = ENFORCING, disabledReason = "needs policies")
    void aNetworkPolicyIsNamed(String node) {
        policy("closed", "podSelector: {}");
        assertThat(denied("NetworkPolicyDenies", node)).contains("the NetworkPolicy shop/closed");
    }

    @Test
    void servicesWithAPolicyForTheirClientsAreGreen() {
        policy("clients", "podSelector: {}, ingress: [{from: [%s]}]".formatted(CLIENTS));
        if (CNI != RealCni.FLANNEL) {
            Lab.eventually(() -> assertThat(
                            ClientPods.downloads(Lab.IPTABLES, ClientPods.pid(Lab.IPTABLES, "near"), "far"))
                    .isFalse());
        }
        for (int round = 0; round < 50; round++) {
            String node = Lab.WORKERS.get(round % 2);
            Diagnosis.green(
                    List.of("far", "six", ClientPods.near(node)).get(round % 3),
                    round % 5 == 0 ? "" : "from: {pod: %s}".formatted(ClientPods.client(node)));
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = "calico",
            disabledReason = "needs Calico's own kinds")
    void whatCalicoAllowsFirstIsGreen() {
        policy("closed", "podSelector: {}");
        awaitWorking(Lab.NFTABLES, "far", false);
        calico(
                "NetworkPolicy",
                "first",
                "order: 10, selector: \"app == 'far'\", types: [Ingress], ingress: [{action: Allow, source: {selector: \"app starts with 'client'\"}}]");
        awaitWorking(Lab.NFTABLES, "far", true);

        Site.diagnose(0, from(Lab.NFTABLES, "far"));
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = "calico",
            disabledReason = "needs Calico's own kinds")
    void calicosOwnPoliciesAreNamed(String node) {
        String near = "selector: \"app starts with 'near'\", types: [Ingress]";
        calico(
                "NetworkPolicy",
                "only-metrics",
                near + ", ingress: [{action: Allow, protocol: TCP, destination: {ports: [9090]}}]");
        calico(
                "GlobalNetworkPolicy",
                "only-icmp-although-its-name-is-long",
                near + ", ingress: [{action: Allow, protocol: ICMP}]");
        assertThat(denied("DroppedByRule", node))
                .contains(
                        "None of the policies",
                        "Calico NetworkPolicy shop/only-metrics",
                        "Calico GlobalNetworkPolicy only-icmp-although-its-name-is-long");

        calico(
                "GlobalNetworkPolicy",
                "pci-lockdown-of-the-card-data",
                "order: 1, " + near + ", ingress: [{action: Log}, {action: Deny, protocol: TCP}]");
        Lab.eventually(() -> assertThat(
                        Lab.shell(node, "iptables-save; nft list ruleset").ok())
                .contains("pci-lockdown"));
        assertThat(denied("DroppedByRule", node))
                .contains("a deny rule of the Calico GlobalNetworkPolicy pci-lockdown-of-the-card-data");
        assertThat(Diagnosis.run(ClientPods.near(node), "from: {pod: %s}".formatted(ClientPods.client(node)))
                        .getStatus()
                        .toString())
                .contains("DroppedByRule")
                .doesNotContain("pci-lockdown");
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = "calico",
            disabledReason = "needs Calico's own kinds")
    void aPodThatFelixHasNotProgrammedIsNoPolicy(String node) {
        CNI.whileStopped(node, () -> {
            Site.start(ClientPods.pod("late", node, "command: [/bin/httpd, -f, -p, '8080', -h, /bin]"));
            TestApp.service("late", "selector: {app: late}, ports: [{port: 80, targetPort: 8080}]");
            Lab.eventually(() -> Kernel.of(node).assertMatchesApi());

            assertThat(works(node, "late")).isFalse();
            assertThat(Site.error("DroppedByRule", from(node, "late")))
                    .contains("has not programmed this pod", CNI.agent, "is stopped");
        });
        awaitWorking(node, "late", true);
        Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "pod/late", "service/late")
                .ok();
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.IPTABLES, Lab.NFTABLES})
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = ENFORCING, disabledReason = "needs policies")
    void rulesThatAreBehindThePoliciesNameTheAgent(String node) {
        policy("clients", "podSelector: {}");
        awaitWorking(node, ClientPods.near(node), false);
        CNI.whileStopped(node, () -> {
            policy("clients", "podSelector: {}, ingress: [{from: [%s]}]".formatted(CLIENTS));
            assertThat(denied("DroppedByRule", node)).contains("out of date", CNI.agent, "is stopped");
        });
        awaitWorking(node, ClientPods.near(node), true);

        policy("clients", "podSelector: {}");
        awaitWorking(node, ClientPods.near(node), false);
        CNI.whileStopped(node, () -> {
            Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "networkpolicy", "clients")
                    .ok();
            assertThat(denied("DroppedByRule", node)).contains("out of date", CNI.agent);
        });
    }

    /** No selector matches a pod on the host's network there, so the CNI is right and its rules are current. */
    @Test
    @EnabledIfEnvironmentVariable(named = RealCni.VARIABLE, matches = ENFORCING, disabledReason = "needs policies")
    void aDenialOfAHostNetworkBackendIsAPolicy() {
        policy("pods-only", "podSelector: {}, policyTypes: [Egress], egress: [{to: [{namespaceSelector: {}}]}]");
        awaitWorking(Lab.IPTABLES, "hosted", false);
        assertThat(Site.error("DroppedByRule", from(Lab.IPTABLES, "hosted")))
                .contains("shop/pods-only")
                .doesNotContain("out of date");
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = RealCni.VARIABLE,
            matches = "calico",
            disabledReason = "needs Calico's own kinds")
    void underADefaultDenyEverythingNamesTheChartsValue() {
        String value = "networkPolicy.enabled=true";
        calico(
                "GlobalNetworkPolicy",
                "default-deny",
                "selector: \"projectcalico.org/namespace != 'kube-system'\", types: [Ingress, Egress]");
        try {
            Watch.all()
                    .forEach(watch -> assertThat(watch.await(ConditionType.ServicesReachable, "BlockedByPolicy")
                                    .message())
                            .contains(value, "default-deny"));
            assertThat(Lab.plugin("", "doctor").output()).contains(value);
            assertThat(Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT)
                            .awaitVerdict(Verdict.Refused)
                            .summary())
                    .contains(value);

            Lab.upgrade(value);
            Watch.all().forEach(Watch::awaitReachable);
            Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT).awaitVerdict(Verdict.Failed);
        } finally {
            Lab.kubectl("delete", "globalnetworkpolicies", "--all").ok();
            Lab.upgrade("networkPolicy.enabled=false");
        }
    }

    @Test
    void rolloutsBehindAPolicyRaiseNoAlarm() {
        policy("clients", "podSelector: {}, ingress: [{from: [%s]}]".formatted(CLIENTS));
        Lab.upgrade("networkPolicy.enabled=true");
        try {
            Watch.all().forEach(watch -> watch.awaitInSync().awaitReachable());
            Instant start = Instant.now();
            while (start.until(Instant.now()).toMinutes() < 10) {
                Map.of(Lab.NAMESPACE, "deployment/" + Lab.ECHO, "kube-system", "deployment/coredns")
                        .forEach((namespace, workload) -> {
                            Lab.kubectl("-n", namespace, "rollout", "restart", workload)
                                    .ok();
                            Lab.awaitRollout(namespace, workload);
                        });
                Lab.sleep(Duration.ofSeconds(10));
            }
            assertThat(Watch.all())
                    .allSatisfy(watch -> assertThat(watch.since(start)).isEmpty());
        } finally {
            Lab.upgrade("networkPolicy.enabled=false");
        }
    }
}
