package dev.flushpoint.e2e.apiserver;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.Names;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The operator as a plain process, with its image's JVM options, its Deployment's settings and its ServiceAccount's
 * token.
 */
public record OperatorProcess(String name, Process process) implements AutoCloseable {
    private static final String ACCOUNT = "flushpoint-operator";

    /** @param name what it calls itself in the leader's Lease */
    static OperatorProcess start(String name) throws IOException {
        Path state =
                Path.of(requireNonNull(System.getenv("FLUSHPOINT_API_STATE"), "These tests run with 'make test-api'"));
        Path folder = Files.createDirectories(state.resolve(name));
        String token = Lab.kubectl("-n", Lab.NAMESPACE, "create", "token", ACCOUNT)
                .ok()
                .strip();
        String kubeconfig = Files.readString(Path.of(System.getenv("KUBECONFIG")))
                .replaceFirst("token: \"\\w+\"", "token: " + token);
        String probePod = Lab.API
                .configMaps()
                .inNamespace(Lab.NAMESPACE)
                .withName("flushpoint-probe-pod")
                .get()
                .getData()
                .get("probe-pod.yaml");

        Container container = Lab.API
                .apps()
                .deployments()
                .inNamespace(Lab.NAMESPACE)
                .withName(ACCOUNT)
                .get()
                .getSpec()
                .getTemplate()
                .getSpec()
                .getContainers()
                .getFirst();
        JsonNode image = imageConfig();

        ProcessBuilder builder = new ProcessBuilder(commandLine(image, container))
                .redirectErrorStream(true)
                .redirectOutput(state.resolve("logs/" + name + ".log").toFile());
        Map<String, String> environment = builder.environment();
        for (JsonNode variable : image.get("Env")) {
            String[] nameAndValue = variable.asText().split("=", 2);
            environment.put(nameAndValue[0], nameAndValue[1]);
        }
        container
                .getEnv()
                .forEach(variable ->
                        environment.put(variable.getName(), Objects.requireNonNullElse(variable.getValue(), "")));
        environment.put("HOSTNAME", name);
        environment.put(
                "KUBECONFIG",
                Files.writeString(folder.resolve("kubeconfig"), kubeconfig).toString());
        environment.put(
                "FLUSHPOINT_PROBE_POD",
                Files.writeString(folder.resolve("probe-pod.yaml"), probePod).toString());
        environment.put("FLUSHPOINT_STATE_DIR", folder.toString());
        return new OperatorProcess(name, builder.start());
    }

    /** No cgroup limits the process, so MaxRAM gives the JVM the limit from which it sizes its heap. */
    private static List<String> commandLine(JsonNode image, Container container) {
        Quantity limit = container.getResources().getLimits().get("memory");
        List<String> line = new ArrayList<>();
        line.add(ProcessHandle.current().info().command().orElseThrow());
        image.get("Entrypoint")
                .valueStream()
                .map(JsonNode::asText)
                .skip(1)
                .takeWhile(word -> !word.equals("-jar"))
                .forEach(line::add);
        line.add("-XX:MaxRAM=" + limit.getNumericalAmount().longValue());
        line.add("-Dquarkus.http.port=0");
        line.add("-jar");
        line.add(Lab.REPO.resolve("operator/target/quarkus-app/quarkus-run.jar").toString());
        return line;
    }

    private static JsonNode imageConfig() {
        JsonNode manifest = blob(fromImage("index.json").at("/manifests/0"));
        return blob(manifest.get("config")).get("config");
    }

    private static JsonNode blob(JsonNode descriptor) {
        return fromImage("blobs/" + descriptor.get("digest").asText().replace(':', '/'));
    }

    private static JsonNode fromImage(String file) {
        String archive = Lab.REPO.resolve("target/images/operator.tar").toString();
        String json = Command.run(List.of("tar", "-xOf", archive, file), "").ok();
        return Lab.API.getKubernetesSerialization().unmarshal(json, JsonNode.class);
    }

    public void awaitLeadership() {
        Lab.eventually(() -> assertThat(Lab.API
                        .leases()
                        .inNamespace(Lab.NAMESPACE)
                        .withName(Names.OPERATOR_LEASE)
                        .get())
                .isNotNull()
                .extracting(lease -> lease.getSpec().getHolderIdentity())
                .isEqualTo(name));
    }

    /** Runs the chart's pre-delete hook, which has the operator's rights. */
    Command runUninstallHook() {
        Path folder = Path.of(System.getenv("FLUSHPOINT_API_STATE"), name);
        return Command.run(
                List.of(
                        "env",
                        "KUBECONFIG=" + folder.resolve("kubeconfig"),
                        ProcessHandle.current().info().command().orElseThrow(),
                        "-XX:TieredStopAtLevel=1",
                        "-Djava.io.tmpdir=" + folder,
                        "-cp",
                        "%1$s/app/*:%1$s/lib/main/*:%1$s/lib/boot/*"
                                .formatted(Lab.REPO.resolve("operator/target/quarkus-app")),
                        "dev.flushpoint.operator.uninstall.PreDeleteHook",
                        Lab.NAMESPACE),
                "");
    }

    void signal(String signal) {
        Command.run(List.of("kill", "-" + signal, Long.toString(process.pid())), "")
                .ok();
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
