package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Names as applications write them. glibc, with the pod's own resolv.conf, confirms each fault. */
@ExtendWith(TestApp.class)
class NameTest {
    private static final String FULL_NAME = "web.shop.svc.cluster.local";
    private static final String SLEEP = "command: [/bin/sleep, '99999']";

    private static void start(String dnsSettings) {
        TestApp.apply(ClientPods.pod("web", "control", "command: [/bin/httpd, -f, -p, '8080', -h, /bin]") + "\n---\n"
                + ClientPods.pod("client", Lab.NFTABLES, SLEEP).replace("spec: {", "spec: {" + dnsSettings));
        TestApp.service("web", "selector: {app: web}, ports: [{port: 80, targetPort: 8080}]");
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pods", "--all")
                .ok();
    }

    /** What the machine's own glibc gets, in the client's network and with its resolv.conf. */
    private static Command glibc(String name) {
        String pid = ClientPods.pid(Lab.NFTABLES, "client");
        return Lab.on(
                Lab.NFTABLES,
                "unshare",
                "--mount",
                "sh",
                "-ec",
                "cat /proc/%1$s/root/etc/resolv.conf >/run/resolv.conf; mount --bind /run/resolv.conf /etc/resolv.conf; nsenter -t %1$s -n getent -s dns ahosts %2$s"
                        .formatted(pid, name));
    }

    @Test
    void aSearchDomainWithAWildcard() {
        start("dnsConfig: {searches: [wildcard.test]}, ");
        Lab.eventually(() -> assertThat(glibc(FULL_NAME).output()).contains("192.0.2.80"));
        assertThat(Site.error("NameResolvesElsewhere", FULL_NAME + " --from shop/client"))
                .contains("wildcard.test", "ndots:5", "192.0.2.80");
        Site.diagnose(0, FULL_NAME + ". --from shop/client");
    }

    @Test
    void aLargeAnswerWithNoTcpPort() {
        start("");
        TestApp.service("many", "clusterIP: None, ports: [{port: 8080}]");
        String endpoints = IntStream.range(1, 41)
                .mapToObj("{addresses: [198.18.210.%d]}"::formatted)
                .collect(Collectors.joining(", "));
        TestApp.apply(
                "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: many, labels: {kubernetes.io/service-name: many}}, addressType: IPv4, ports: [{port: 8080}], endpoints: [%s]}"
                        .formatted(endpoints));
        Lab.eventually(() -> glibc("many").ok());
        patchDnsService("[{op: remove, path: /spec/ports/1}]");
        try {
            Lab.eventually(() -> assertThat(glibc("many").exitCode()).isNotZero());
            Stream.of("many.shop --from shop/client", "shop/many")
                    .forEach(target -> assertThat(Site.error("DnsAnswerTruncated", target))
                            .contains("truncated", "no TCP port 53"));
        } finally {
            patchDnsService("[{op: add, path: /spec/ports/-, value: {name: dns-tcp, port: 53}}]");
        }
    }

    @Test
    void aFirstNameServerThatIsDead() {
        start(
                "dnsPolicy: None, dnsConfig: {nameservers: [198.19.0.99, 198.19.0.10], searches: [shop.svc.cluster.local], options: [{name: timeout, value: '1'}]}, ");
        Lab.eventually(() -> glibc("web").ok());
        assertThat(Site.error("DnsLookupWaits", "http://web/sleep --from shop/client"))
                .contains("198.19.0.99:53 did not answer");
    }

    private static void patchDnsService(String patch) {
        Lab.kubectl("-n", "kube-system", "patch", "service/kube-dns", "--type=json", "-p", patch)
                .ok();
    }
}
