package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Incidents from public reports. curl confirms each, and the plugin gets only what the person in the report had. */
@ExtendWith({Site.class, TestApp.class})
class RequestTest {
    private static final String SITE = Site.URL + " " + Site.RESOLVE;
    private static final String NODE = Lab.NFTABLES;
    private static final String NODE_IP = "198.18.0.12";
    private static final String CLIENT = ClientPods.client(NODE);
    private static final String FROM = " -n shop --from " + CLIENT;
    private static final String WEB = "selector: {app: web}, ports: [{port: 80, targetPort: 8080, nodePort: 30081}], ";

    private static void web(String spec, String bind) {
        Site.start(Site.pod("web", "web", "control", bind, ""));
        TestApp.service("web", spec);
    }

    private static void whileDropping(String node, String hook, String match, Runnable test) {
        Lab.on(
                        node,
                        "nft",
                        "table inet planted { chain guard { type filter hook %s priority -150; %s drop comment \"planted\"; }; }"
                                .formatted(hook, match))
                .ok();
        try {
            test.run();
        } finally {
            Lab.on(node, "nft", "delete table inet planted").ok();
        }
    }

    @Tag("gate")
    @Test
    void aHealthySiteIsGreenAndOneBadPodIsNamed() {
        Site.checkout();
        assertThat(Plugin.exits(0, "diagnose " + SITE))
                .contains(
                        "24 requests got 200",
                        "Ingress shop/shop",
                        "NodePort 30080 on 3 of 3 nodes",
                        "3 of 3 pods answer 200")
                .doesNotContain("KubeProxy ");

        Site.start(Site.pod("bad", "checkout", NODE, "", "http-request return status 500 if { path /checkout }"));
        Site.awaitStatuses(Site.URL, "200", "500");
        assertThat(Site.error("BackendFails", SITE))
                .contains("bad on " + NODE, "500")
                .doesNotContain("checkout-");
    }

    @Test
    void aHealthySiteIsGreenByEveryFormOfTarget() {
        Site.checkout();
        web(WEB + "type: LoadBalancer", "accept-proxy");
        TestApp.service(
                "plain",
                "type: NodePort, selector: {app: checkout}, ports: [{port: 80, targetPort: 8080, nodePort: 30082}]");
        TestApp.service("each", "clusterIP: None, selector: {app: checkout}, ports: [{port: 8080}]");
        Site.giveAddress("web", "ip: " + Site.PROXY_LINE_BALANCER);
        Site.awaitStatuses("http://%s/".formatted(Site.PROXY_LINE_BALANCER), "200");
        Lab.WORKERS.forEach(node -> ClientPods.start(ClientPods.client(node), node));
        String clusterIp = TestApp.clusterIp("checkout");
        List<String> inside = List.of(
                "shop/checkout",
                "checkout:80 -n shop --http-path /",
                "checkout.shop.svc.cluster.local",
                "http://checkout.shop/a",
                clusterIp + ":80",
                "http://each.shop:8080/",
                "http://%s:30082/".formatted(NODE_IP),
                "198.18.0.11:30082");
        Stream<String> outside = Stream.of(
                SITE,
                "https://shop.example.com/checkout -k --resolve shop.example.com:443:" + Site.BALANCER,
                "http://shop.example.com:30080/checkout --resolve shop.example.com:30080:" + NODE_IP,
                "shop.example.com " + Site.RESOLVE,
                "http://%s/".formatted(Site.PROXY_LINE_BALANCER),
                "shop/plain");
        Stream.concat(inside.stream(), outside).forEach(target -> Site.diagnose(0, target));
        Lab.WORKERS.forEach(
                node -> inside.forEach(target -> Site.diagnose(0, target + " --from shop/" + ClientPods.client(node))));
    }

    @Test
    void aPolicyThatAdmitsTheControllerAndARolloutLeaveItGreen() {
        TestApp.app("checkout", 3, "lifecycle: {preStop: {sleep: {seconds: 5}}}");
        Site.route("/checkout", "checkout");
        TestApp.apply(
                "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: edge}, spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]}]}}");
        Site.awaitStatuses(Site.URL, "200");
        whileDropping("control", "forward", "tcp dport 8080 ip saddr != { 198.18.211.0/24, 198.18.212.0/24 }", () -> {
            for (int round = 0; round < 2; round++) {
                Lab.kubectl("-n", TestApp.NAMESPACE, "rollout", "restart", "deployment/checkout")
                        .ok();
                IntStream.range(0, 3).forEach(_ -> Site.diagnose(0, SITE));
            }
        });
    }

    @Test
    void aLocalPolicyAtANodeWithNoPod() {
        web(WEB + "type: NodePort, externalTrafficPolicy: Local", "");
        Site.awaitStatuses("http://198.18.0.10:30081/", "200");
        Site.awaitStatuses("http://%s:30081/".formatted(NODE_IP), "000");
        assertThat(Site.error("ExternalTrafficPolicyDrops", NODE_IP + ":30081"))
                .contains(NODE, Lab.IPTABLES, "only on control", "may be intended");
        Site.diagnose(0, "http://198.18.0.10:30081/");
    }

    @Test
    void aBalancerThatIgnoresTheHealthCheckPort() {
        web(WEB + "type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30099", "accept-proxy");
        Site.giveAddress("web", "ip: " + Site.PROXY_LINE_BALANCER);
        String url = "http://%s/".formatted(Site.PROXY_LINE_BALANCER);
        Site.awaitStatuses(url, "200", "000");
        assertThat(Site.error("ExternalTrafficPolicyDrops", url)).contains("check port 30099");
    }

    @Test
    void aFirewallThatDropsTheHealthChecks() {
        web(WEB + "type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30099", "");
        Site.awaitStatuses("http://198.18.0.10:30099/", "200");
        whileDropping("control", "input", "tcp dport 30000-32767", () -> {
            Site.awaitStatuses("http://198.18.0.10:30099/", "000");
            Site.awaitStatuses("http://198.18.0.10:30081/", "200");
            Stream.of("shop/web", "198.18.0.10:30099")
                    .forEach(target -> assertThat(Site.error("DroppedByRule", target))
                            .contains("planted", "health check port 30099 of control")
                            .doesNotContain("run `"));
        });
    }

    /** The lab's CNI enforces no policy, so a rule drops what an enforcing CNI would. */
    @Test
    void aPolicyThatKeepsTheControllerOut() {
        Site.start(Site.pod("checkout", "checkout", "control", "", ""));
        TestApp.service("checkout", "selector: {app: checkout}, ports: [{port: 80, targetPort: 8080}]");
        Site.route("/checkout", "checkout");
        TestApp.apply(
                "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: own}, spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}]}]}}");
        whileDropping("control", "forward", "tcp dport 8080", () -> {
            Site.awaitStatuses(Site.URL, "504");
            assertThat(Site.error("NetworkPolicyDenies", SITE))
                    .contains("shop/own", "from ingress/traefik-")
                    .doesNotContain("run `");
        });
    }

    @Test
    void sourceRangesThatLackThePods() {
        web(WEB + "type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24]", "");
        Site.giveAddress("web", "ip: 198.18.0.102");
        ClientPods.start(CLIENT, NODE);
        Site.awaitStatusesInPod(NODE, "http://198.18.0.102/", "000");
        assertThat(Site.error("SourceRangesDrop", "198.18.0.102:80" + FROM))
                .contains("192.0.2.0/24", ClientPods.ip(CLIENT), "may be intended");
    }

    @Test
    void aPodThatIsTakenPastTheBalancer() {
        web(WEB + "type: LoadBalancer", "accept-proxy");
        Site.giveAddress("web", "ip: " + Site.PROXY_LINE_BALANCER);
        ClientPods.start(CLIENT, NODE);
        String url = "http://%s/".formatted(Site.PROXY_LINE_BALANCER);
        Site.awaitStatuses(url, "200");
        Site.awaitStatusesInPod(NODE, url, "000");
        assertThat(Site.error("BalancerBypassed", url + FROM)).contains("ipMode");

        Site.giveAddress("web", "ipMode: Proxy, ip: " + Site.PROXY_LINE_BALANCER);
        Site.awaitStatusesInPod(NODE, url, "200");
        Site.diagnose(0, url + FROM);
    }

    @Test
    void anInternalPolicyWithNoPodOnTheClientsNode() {
        web("selector: {app: web}, ports: [{port: 80, targetPort: 8080}], internalTrafficPolicy: Local", "");
        ClientPods.start(CLIENT, NODE);
        Site.awaitStatusesInPod(NODE, "http://%s/".formatted(TestApp.clusterIp("web")), "000");
        assertThat(Site.error("InternalTrafficPolicyDrops", "web" + FROM)).contains(NODE, "may be intended");
    }

    @Test
    void aPodThatHangs() {
        Site.checkout();
        Site.start(Site.pod("slow", "checkout", Lab.IPTABLES, "", "http-request tarpit if { path /checkout }"));
        Site.awaitStatuses(Site.URL, "200", "000");
        Stream.of(SITE, "shop/checkout --http-path /checkout")
                .forEach(target ->
                        assertThat(Site.error("BackendFails", target)).contains("slow on", "no answer within 3s"));
    }

    @Test
    void aMistypedPathAndAMissingService() {
        Site.checkout();
        Site.route("/chekout", "checkout");
        Site.awaitStatuses(Site.URL, "404");
        assertThat(Site.error("NoRoute", SITE)).contains("Ingress shop/shop, shop.example.com/chekout");

        Site.route("/checkout", "chekout");
        Site.awaitStatuses(Site.URL, "404");
        assertThat(Site.error("ServiceNotFound", SITE)).contains("chekout:80", "Did you mean checkout?");
        assertThat(Plugin.exits(1, "diagnose -A")).contains("Ingress shop/shop leads to it");
    }

    @Test
    void aRouteOfAnotherNamespaceNeedsAGrant() {
        Site.checkout();
        Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "ingress/shop").ok();
        Lab.apply("""
                apiVersion: gateway.networking.k8s.io/v1
                kind: HTTPRoute
                metadata: {name: shop, namespace: default}
                spec:
                  parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, namespace: ingress}]
                  hostnames: [shop.example.com]
                  rules:
                  - matches: [{path: {type: PathPrefix, value: /checkout}}]
                    backendRefs: [{group: "", kind: Service, name: checkout, namespace: shop, port: 80, weight: 1}]
                """).ok();
        try {
            Site.awaitStatuses(Site.URL, "500");
            assertThat(Site.error("RouteNotPermitted", SITE)).contains("ResolvedRefs=False", "ReferenceGrant in shop");

            TestApp.apply(
                    "{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: shop}, spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Service, name: checkout}]}}");
            Site.awaitStatuses(Site.URL, "200");
            Site.diagnose(0, SITE);
        } finally {
            Lab.kubectl("delete", "httproutes,referencegrants", "-A", "--all").ok();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ip saddr 198.18.0.1 tcp dport 30080", "tcp dport 30080"})
    void aNodeThatDropsTheBalancersPackets(String match) {
        Site.checkout();
        whileDropping(Lab.IPTABLES, "prerouting", match, () -> {
            Site.awaitStatuses(Site.URL, "200", "000");
            assertThat(Site.error("DroppedByRule", SITE))
                    .contains("planted", "node " + Lab.IPTABLES)
                    .doesNotContain("run `");
        });
    }

    @Test
    void aNodeThatDropsTheControllersPackets() {
        Site.checkout();
        whileDropping("control", "forward", "tcp dport 8080", () -> {
            Site.awaitStatuses(Site.URL, "200", "504");
            DiagnosisStatus status = Site.diagnose(1, SITE);
            assertThat(Diagnosis.onlyError(status, "DroppedByRule").evidence())
                    .contains("planted", "node control", "ingress/traefik-");
            assertThat(status.firstBrokenHop()).isEqualTo(Hop.Controller);

            String forTenants = Diagnosis.run("checkout", "target: '%s'".formatted(Site.URL))
                    .getStatus()
                    .toString();
            assertThat(forTenants).contains("DroppedByRule").doesNotContain("planted", "traefik");
        });
    }

    @Test
    void aDefaultCertificateIsNotForTheHost() {
        Site.checkout();
        assertThat(Site.error(
                        "CertificateWrongName",
                        "https://shop.example.com/checkout --resolve shop.example.com:443:" + Site.BALANCER))
                .contains("TRAEFIK DEFAULT CERT", "tls section does not list this host");
    }

    @Test
    void aPodThatRedirectsToTheUrlThatWasAskedFor() {
        Site.start(Site.pod(
                "loop",
                "checkout",
                NODE,
                "",
                "http-request redirect location https://shop.example.com/checkout code 307"));
        TestApp.service("checkout", "selector: {app: checkout}, ports: [{port: 80, targetPort: 8080}]");
        Site.route("/checkout", "checkout");
        Site.awaitStatuses(Site.URL, "307");

        assertThat(Site.error(
                        "RedirectLoop",
                        "https://shop.example.com/checkout -k --resolve shop.example.com:443:" + Site.BALANCER))
                .contains("307 to the same URL", "X-Forwarded-Proto");
        Site.diagnose(0, SITE);
    }

    @Test
    void aSecondIngressTakesTheRequests() {
        Site.checkout();
        Site.start(Site.pod("old", "old", NODE, "", "http-request return status 404"));
        TestApp.service("old", "selector: {app: old}, ports: [{port: 80, targetPort: 8080}]");
        // Traefik prefers the longer rule, and a final slash means nothing to a Prefix.
        TestApp.apply(
                "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: twin}, spec: {ingressClassName: traefik, rules: [{host: shop.example.com, http: {paths: [{path: /checkout/, pathType: Prefix, backend: {service: {name: old, port: {number: 80}}}}]}}]}}");
        Site.awaitStatuses(Site.URL + "/a", "404");

        assertThat(Site.error("RoutesConflict", Site.URL + "/a " + Site.RESOLVE))
                .contains("Ingress shop/twin");
    }
}
