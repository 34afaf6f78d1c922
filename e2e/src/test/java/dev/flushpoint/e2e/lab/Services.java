package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.List;

/** Services for the tests, and plain traffic to them. Those that a test makes are removed after it. */
public final class Services {
    static final String LABEL = "flushpoint.test/scratch";

    private static final String OPTIONS =
            Lab.REPO.resolve("e2e/src/test/resources/service-options.yaml").toString();

    private Services() {}

    /** A dual-stack copy of the echo Service. Returns the spec field that names it. */
    public static String dualStackEcho() {
        create(
                "dual",
                "type: NodePort, ipFamilyPolicy: RequireDualStack, ports: [{name: http, port: 80, targetPort: 8080}, {name: tcp-echo, port: 7007}, {name: udp-echo, port: 7008, targetPort: 7007, protocol: UDP}]");
        Lab.kubectl("-n", Lab.NAMESPACE, "label", "service/dual", Names.ECHO + "=true")
                .ok();
        Lab.eventually(() -> assertThat(slices(Lab.NAMESPACE, "dual"))
                .hasSize(2)
                .allSatisfy(slice -> assertThat(slice.getEndpoints()).isNotEmpty()));
        return "service: {namespace: flushpoint, name: dual, port: http}";
    }

    /** A second Service in front of the echo pods. */
    public static void create(String name, int targetPort) {
        create(name, "ports: [{port: 80, targetPort: %d}]".formatted(targetPort));
    }

    public static void create(String name, String spec) {
        Lab.apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: %s, namespace: %s, labels: {%s: "true"}}
                spec: {selector: {app.kubernetes.io/component: echo}, %s}
                """.formatted(name, Lab.NAMESPACE, LABEL, spec)).ok();
    }

    /** The Services of service-options.yaml, with addresses for their load balancers. */
    public static void createWithOptions() {
        Lab.kubectl("apply", "-f", OPTIONS).ok();
        setLoadBalancer("guarded", "198.18.1.9");
        setLoadBalancer("empty", "198.18.1.10");
    }

    public static void setLoadBalancer(String name, String ip) {
        String status = "{\"status\":{\"loadBalancer\":{\"ingress\":[{\"ip\":\"%s\"}]}}}".formatted(ip);
        Lab.kubectl("-n", Lab.NAMESPACE, "patch", "service", name, "--subresource=status", "-p", status)
                .ok();
    }

    public static void deleteWithOptions() {
        Lab.kubectl("delete", "-f", OPTIONS).ok();
    }

    public static void createWorking(String name, String node) {
        create(name, 8080);
        Lab.eventually(() -> assertThat(answers(node, name)).isTrue());
    }

    public static String clusterIp(String name) {
        return Lab.API
                .services()
                .inNamespace(Lab.NAMESPACE)
                .withName(name)
                .get()
                .getSpec()
                .getClusterIP();
    }

    /** Whether an echo pod answers a GET from the node to the Service's ClusterIP. */
    public static boolean answers(String node, String name) {
        return answersAt(node, clusterIp(name));
    }

    public static boolean answersAt(String node, String ip) {
        return Lab.on(
                        node,
                        "curl",
                        "--silent",
                        "--connect-timeout",
                        "0.7",
                        "--max-time",
                        "5",
                        "http://" + Lab.inUrl(ip))
                .output()
                .startsWith(Lab.ECHO);
    }

    /** An attempt made in an outage leaves an entry that, for two minutes, fails any later one from the same port. */
    static void forgetUntranslated(String node, String ip) {
        Lab.on(node, "conntrack", "--delete", "--proto", "tcp", "--orig-dst", ip, "--reply-src", ip);
    }

    /** Scales the echo backends, and waits until the API lists exactly that many. */
    public static void scaleEcho(int replicas) {
        Lab.kubectl("-n", Lab.NAMESPACE, "scale", "deployment", Lab.ECHO, "--replicas=" + replicas)
                .ok();
        Lab.eventually(() -> assertThat(slices(Lab.NAMESPACE, Lab.ECHO))
                .allSatisfy(slice -> assertThat(slice.getEndpoints())
                        .hasSize(replicas)
                        .allMatch(endpoint -> endpoint.getConditions().getReady())));
    }

    static List<EndpointSlice> slices(String namespace, String name) {
        return Lab.API
                .discovery()
                .v1()
                .endpointSlices()
                .inNamespace(namespace)
                .withLabel(Names.SERVICE_NAME, name)
                .list()
                .getItems();
    }
}
