package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.input.PolicyEvaluator;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/**
 * The situations follow Kubernetes' NetworkPolicy concept page and its end-to-end tests. The namespaces x and y each
 * have the pods a and b, and the policies are in x.
 */
class PolicyEvaluatorTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    /** x/a is at 10.0.1.1 and fd00::11, and y/b at 10.0.2.2 and fd00::22. Each pod is on a node of its own name. */
    private static Pod pod(String name) {
        String[] parts = name.split("[/@]");
        return YAML.unmarshal(
                """
            metadata: {namespace: "%1$s", name: %2$s, labels: {pod: %2$s}}
            spec: {nodeName: %2$s, hostNetwork: %5$b, containers: [{ports: [{name: web, containerPort: %4$d080, protocol: TCP}]}]}
            status: {podIPs: [{ip: 10.0.%3$d.%4$d}, {ip: "fd00::%3$d%4$d"}]}
            """.formatted(
                                parts[0],
                                parts[1],
                                parts[0].equals("x") ? 1 : 2,
                                parts[1].equals("a") ? 1 : 2,
                                parts.length > 2),
                Pod.class);
    }

    /** @param connection such as {@code y/b>x/a:80}, and then optionally /UDP or /IPv6 */
    private static boolean allowed(String specs, String connection) {
        List<NetworkPolicy> policies = Stream.of(specs.split(" \\+ "))
                .map(spec -> YAML.unmarshal(
                        "metadata: {namespace: x, name: p}\nspec: {%s}".formatted(spec), NetworkPolicy.class))
                .toList();
        String[] parts = connection.split("[>:]");
        Pod server = pod(parts[1]);
        String address = server.getStatus()
                .getPodIPs()
                .get(connection.endsWith("IPv6") ? 1 : 0)
                .getIp();
        return new PolicyEvaluator(Map.of(
                        "x",
                        new NamespaceInput(Map.of("ns", "x"), policies),
                        "y",
                        new NamespaceInput(Map.of("ns", "y"), List.of())))
                .denial(new PolicyEvaluator.Connection(
                        pod(parts[0]),
                        server,
                        InetAddress.ofLiteral(address),
                        Integer.parseInt(parts[2].split("/")[0]),
                        connection.endsWith("UDP") ? "UDP" : "TCP"))
                .isEmpty();
    }

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/network-policies.csv", delimiter = '|', quoteCharacter = '~')
    void decidesAsKubernetesDefines(String situation, String specs, String allowed, String denied) {
        assertThat(allowed.split(" ")).allMatch(connection -> allowed(specs, connection), "is allowed");
        assertThat(denied.split(" ")).noneMatch(connection -> allowed(specs, connection));
    }
}
