package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The lab's ingress controller and balancer, and HAProxy pods as a web application in the {@link TestApp}. */
public final class Site implements BeforeAllCallback, AfterAllCallback {
    public static final String BALANCER = "198.18.0.100";
    /** It adds the PROXY line, and sends to the NodePort 30081. */
    public static final String PROXY_LINE_BALANCER = "198.18.0.101";

    public static final String URL = "http://shop.example.com/checkout";
    public static final String RESOLVE = "--resolve shop.example.com:80:" + BALANCER;

    @Override
    public void beforeAll(ExtensionContext context) {
        Lab.lab("ingress").ok();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        TestApp.clear();
        Lab.lab("ingress", "down").ok();
    }

    /**
     * A pod that answers 200.
     *
     * @param bind further options of its port
     * @param rule an HAProxy rule that comes first
     */
    public static String pod(String name, String app, String node, String bind, String rule) {
        return """
                ---
                apiVersion: v1
                kind: Pod
                metadata:
                  name: %1$s
                  labels: {app: %2$s}
                  annotations:
                    config: |
                      global
                        maxconn 200
                        nbthread 1
                      frontend app
                        mode http
                        timeout client 20s
                        timeout tarpit 20s
                        bind :8080 %4$s
                        %5$s
                        http-request return status 200
                spec:
                  nodeName: %3$s
                  terminationGracePeriodSeconds: 0
                  containers:
                  - {name: app, image: "flushpoint.test/haproxy:lab", args: [-db, -f, /app/config], volumeMounts: [{name: config, mountPath: /app}]}
                  volumes:
                  - {name: config, downwardAPI: {items: [{path: config, fieldRef: {fieldPath: "metadata.annotations['config']"}}]}}
                """.formatted(name, app, node, bind, rule);
    }

    public static void start(String pods) {
        TestApp.apply(pods);
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=90s")
                .ok();
    }

    /** The Service {@code checkout} with a pod on each node, and the Ingress that leads {@link #URL} to it. */
    public static void checkout() {
        start(Stream.of("control", Lab.IPTABLES, Lab.NFTABLES)
                .map(node -> pod("checkout-" + node, "checkout", node, "", ""))
                .collect(Collectors.joining()));
        TestApp.service("checkout", "selector: {app: checkout}, ports: [{port: 80, targetPort: 8080}]");
        route("/checkout", "checkout");
        awaitStatuses(URL, "200");
    }

    public static void route(String path, String service) {
        TestApp.apply(
                "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {ingressClassName: traefik, rules: [{host: shop.example.com, http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]}}"
                        .formatted(path, service));
    }

    public static void giveAddress(String service, String ingress) {
        Lab.kubectl(
                        "-n",
                        TestApp.NAMESPACE,
                        "patch",
                        "service",
                        service,
                        "--subresource=status",
                        "-p",
                        "status: {loadBalancer: {ingress: [{%s}]}}".formatted(ingress))
                .ok();
    }

    /** Waits until curl, in the hub, gets exactly these statuses from 24 requests. It gives 000 where none came. */
    public static void awaitStatuses(String url, String... expected) {
        awaitStatuses(List.of(), url, expected);
    }

    /** The same from a pod's network. */
    public static void awaitStatusesInPod(String node, String url, String... expected) {
        awaitStatuses(Lab.lineOn(node, "nsenter", "-t", ClientPods.pid(node, "client"), "-n"), url, expected);
    }

    private static void awaitStatuses(List<String> enter, String url, String... expected) {
        String curl =
                "curl --noproxy * -sk -m 2 -Z --parallel-immediate -o /dev/null -H Connection:close -w %%{http_code}\\n --resolve shop.example.com:80:%s --resolve shop.example.com:443:%1$s"
                        .formatted(BALANCER);
        List<String> line = Stream.of(enter, List.of(curl.split(" ")), List.of(url + "?[1-24]"))
                .flatMap(List::stream)
                .toList();
        Lab.eventually(() -> assertThat(Command.run(line, "")
                        .output()
                        .lines()
                        .filter(each -> each.matches("\\d{3}"))
                        .distinct())
                .containsExactlyInAnyOrder(expected));
    }

    /** Runs the plugin's diagnosis, and checks its exit code. */
    public static DiagnosisStatus diagnose(int exitCode, String arguments) {
        String output = Plugin.exits(exitCode, "diagnose -o json " + arguments);
        DiagnosisStatus status = Lab.API
                .getKubernetesSerialization()
                .unmarshal(output.substring(output.indexOf("{\n")), ServiceDiagnosis.class)
                .getStatus();
        System.out.println(status.summary());
        return status;
    }

    /** The evidence and the remedy of the one Error. */
    public static String error(String code, String arguments) {
        DiagnosisStatus.Found found = Diagnosis.onlyError(diagnose(1, arguments), code);
        return found.evidence() + " " + found.remedy();
    }
}
