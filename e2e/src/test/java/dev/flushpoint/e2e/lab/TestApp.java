package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** An application team's namespace. Its pods run the echo program, and end the moment they get SIGTERM. */
public final class TestApp implements AfterEachCallback {
    public static final String NAMESPACE = "shop";

    public static void apply(String yaml) {
        Lab.apply("---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
                .ok();
        Lab.kubectlWith("---\n" + yaml, "-n", NAMESPACE, "apply", "-f", "-").ok();
    }

    public static String clusterIp(String name) {
        return Lab.API
                .services()
                .inNamespace(NAMESPACE)
                .withName(name)
                .get()
                .getSpec()
                .getClusterIP();
    }

    /** The sorted names of the pods that are not being deleted. */
    public static List<String> pods() {
        return Lab.API.pods().inNamespace(NAMESPACE).list().getItems().stream()
                .filter(pod -> !pod.isMarkedForDeletion())
                .map(pod -> pod.getMetadata().getName())
                .sorted()
                .toList();
    }

    public static void optIn() {
        Lab.kubectl("label", "--overwrite", "namespace", NAMESPACE, Names.ALLOW_FAULTS + "=true")
                .ok();
    }

    public static void service(String name, String spec) {
        apply("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}".formatted(name, spec));
    }

    /**
     * Creates a Deployment and a Service of that name, and waits until they work.
     *
     * @param container further fields of the container
     */
    public static void app(String name, int replicas, String... container) {
        deploy(
                name,
                replicas,
                "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}, "
                        + String.join(", ", container));
        service(name, "selector: {app: %s}, ports: [{port: 80, targetPort: 8080}]".formatted(name));
        awaitRollout(name);
    }

    /** Sharing the PID namespace makes the JVM an ordinary process, and -Xrs leaves it no signal handler. */
    public static void deploy(String name, int replicas, String container) {
        deploy(
                name,
                replicas,
                Lab.agent("control").getSpec().getContainers().getFirst().getImage(),
                "command: [/opt/java/bin/java, -Xrs, -Xmx32m, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -cp, /opt/echo.jar, dev.flushpoint.echo.Echo], "
                        + container);
    }

    public static void deploy(String name, int replicas, String image, String container) {
        apply("""
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: %1$s}
            spec:
              replicas: %2$d
              selector: {matchLabels: {app: %1$s}}
              template:
                metadata: {labels: {app: %1$s}}
                spec:
                  shareProcessNamespace: true
                  nodeSelector: {kubernetes.io/hostname: control}
                  # With no request, a busy lab would starve it, and its HTTP probes would time out.
                  containers: [{name: app, image: "%3$s", resources: {requests: {cpu: 150m}}, %4$s}]
            """.formatted(name, replicas, image, container));
    }

    /** Waits until the old pods are gone, and the workers' rules lead to the new ones. */
    public static void awaitRollout(String name) {
        Lab.awaitRollout(NAMESPACE, "deployment/" + name);
        Lab.eventually(
                () -> assertThat(Lab.API.pods().inNamespace(NAMESPACE).list().getItems())
                        .noneMatch(Pod::isMarkedForDeletion));
        Lab.eventually(() -> Lab.WORKERS.forEach(node -> Kernel.of(node).assertMatchesApi()));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        clear();
    }

    public static void clear() {
        Lab.kubectl("label", "namespace", NAMESPACE, Names.ALLOW_FAULTS + "-");
        Lab.kubectl(
                        "-n",
                        NAMESPACE,
                        "delete",
                        "deployments,services,pods,endpointslices,poddisruptionbudgets,ingresses,networkpolicies,servicediagnoses",
                        "--all")
                .ok();
    }
}
