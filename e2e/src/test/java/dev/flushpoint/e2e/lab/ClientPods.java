package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Pods for diagnoses from a pod. The Service {@code far} has a backend on the control node, {@code six} has the same
 * backend over IPv6, {@code hosted} has one on that node's own network, and each worker has a client pod and the one
 * backend of a Service of its own.
 */
public final class ClientPods implements BeforeAllCallback, AfterAllCallback {
    private static final String SERVER = "command: [/bin/httpd, -f, -p, '8080', -h, /bin, -r, %s]";
    private static final String PORT = "ports: [{port: 80, targetPort: 8080}]";

    @Override
    public void beforeAll(ExtensionContext context) {
        create();
    }

    public static void create() {
        List<String> objects = new ArrayList<>(List.of(
                pod("far", "control", SERVER.formatted("far")),
                service("far", "far", "type: NodePort, "),
                service("six", "far", "ipFamilies: [IPv6], "),
                pod("hosted", "control", SERVER.formatted("hosted")).replace("spec: {", "spec: {hostNetwork: true, "),
                service("hosted", "hosted", "")));
        for (String node : Lab.WORKERS) {
            objects.add(pod(client(node), node, "command: [/bin/sleep, '99999']"));
            objects.add(pod(near(node), node, SERVER.formatted("near")));
            objects.add(service(near(node), near(node), ""));
        }
        TestApp.apply(String.join("\n---\n", objects));
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=60s")
                .ok();
        Lab.eventually(() -> Lab.WORKERS.forEach(node -> assertThat(List.of("far", "six", "hosted", near(node)))
                .allMatch(service -> downloads(node, pid(node, "client"), service))));
    }

    /** Starts one client pod. The VM has no kubelet, so there a written status stands for its hand-made namespace. */
    public static void start(String name, String node) {
        TestApp.apply(pod(name, node, "command: [/bin/sleep, '99999']"));
        if (!node.equals(Lab.IPVS)) {
            Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=condition=Ready", "pod/" + name)
                    .ok();
            return;
        }
        Lab.kubectl("-n", TestApp.NAMESPACE, "patch", "pod/" + name, "--subresource=status", "-p", """
                status:
                  phase: Running
                  podIP: 198.18.213.2
                  podIPs: [{ip: 198.18.213.2}]
                  containerStatuses:
                  - {name: app, containerID: "lab://pod", image: none, imageID: "", ready: true, restartCount: 0, state: {running: {}}}
                """)
                .ok();
    }

    public static String client(String node) {
        return "client-" + node;
    }

    public static String near(String node) {
        return "near-" + node;
    }

    public static String pod(String name, String node, String container) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %1$s, labels: {app: %1$s}}, spec: {nodeName: %2$s, terminationGracePeriodSeconds: 0, containers: [{name: app, image: 'flushpoint.test/pause:lab', %3$s}]}}"
                .formatted(name, node, container);
    }

    private static String service(String name, String app, String more) {
        return "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %s}, %s%s}}"
                .formatted(name, app, more, PORT);
    }

    /** @param role client, near or far */
    public static String pid(String node, String role) {
        String pattern = role.equals("client") ? "^/bin/sleep 99999" : "^/bin/httpd .* -r " + role;
        return Lab.on(node, "pgrep", "--oldest", "--full", pattern).ok().strip();
    }

    public static String ip(String pod) {
        return Lab.API
                .pods()
                .inNamespace(TestApp.NAMESPACE)
                .withName(pod)
                .get()
                .getStatus()
                .getPodIP();
    }

    /** Whether curl, in a pod's network namespace, gets a file of 2 MB from a Service. */
    public static boolean downloads(String node, String pid, String service) {
        return downloadsFrom(node, pid, Lab.inUrl(TestApp.clusterIp(service)));
    }

    public static boolean downloadsFrom(String node, String pid, String authority) {
        String url = "http://%s/sleep".formatted(authority);
        return Lab.on(
                                node,
                                "nsenter",
                                "-t",
                                pid,
                                "-n",
                                "curl",
                                "--noproxy",
                                "*",
                                "-sfgm",
                                "1.5",
                                "-o",
                                "/dev/null",
                                url)
                        .exitCode()
                == 0;
    }

    /** Whether busybox's nslookup, in a pod's network namespace, resolves a Service's name. */
    public static boolean resolves(String node, String pid, String service) {
        String lookUp = "exec -a nslookup /proc/%s/root/bin/sleep -type=a %s.shop.svc.cluster.local 198.19.0.10"
                .formatted(pid, service);
        return Lab.on(node, "nsenter", "-t", pid, "-n", "timeout", "1.5", "bash", "-c", lookUp)
                        .exitCode()
                == 0;
    }

    @Override
    public void afterAll(ExtensionContext context) {
        TestApp.clear();
    }
}
