package dev.flushpoint.agent.experiment.dispatch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.sun.net.httpserver.HttpServer;
import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The agent's own checks, which must hold for a NodeRun that no operator has seen. The agent is on node a. */
class PreflightTest {
    /** kube-proxy is looked for after the checks under test, so this refusal means that they have passed. */
    private static final ProxyFinder NO_PROXY = () -> {
        throw new Refusal(Reason.NoKubeProxy, "None.");
    };

    private final Map<String, String> settings =
            new HashMap<>(Map.of("flushpoint.node", "a", "flushpoint.namespace", "flushpoint"));

    /** What the API server answers, by the last part of the path. */
    private final Map<String, Object> objects = new ConcurrentHashMap<>(Map.of("noderuns", Map.of("items", List.of())));

    private HttpServer server;
    private KubernetesClient client;

    @BeforeEach
    void startAnApiServer() throws IOException {
        labelNode(Map.of(Names.ALLOW_FAULTS, "true"));
        server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/", exchange -> {
            Object found = objects.get(exchange.getRequestURI().getPath().replaceAll(".*/", ""));
            byte[] body = Serialization.lenient()
                    .asJson(found == null ? Map.of() : found)
                    .getBytes(UTF_8);
            try (exchange) {
                exchange.sendResponseHeaders(found == null ? 404 : 200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        client = new KubernetesClientBuilder().withConfig(config).build();
    }

    @AfterEach
    void stop() {
        client.close();
        server.stop(0);
    }

    private void labelNode(Map<String, String> labels) {
        objects.put(
                "a",
                new NodeBuilder()
                        .withNewMetadata()
                        .withName("a")
                        .withLabels(labels)
                        .endMetadata()
                        .build());
    }

    private static NodeRun run(String node, String task, String phase) {
        return Serialization.lenient().unmarshal("""
            metadata:
              creationTimestamp: "2026-01-01T00:00:00Z"
              managedFields: [{time: "2026-01-01T00:01:00Z"}, {time: "2026-01-01T00:00:00Z"}]
            spec: {node: %s, %s}
            status: {phase: %s}
            """.formatted(node, task, phase), NodeRun.class);
    }

    private Refusal refusalOf(NodeRun run) {
        AgentConfig config = new SmallRyeConfigBuilder()
                .withMapping(AgentConfig.class)
                .withDefaultValues(settings)
                .build()
                .getConfigMapping(AgentConfig.class);
        Preflight preflight = new Preflight(config, client, NO_PROXY, null, null, new FakeClock());
        return catchThrowableOfType(Refusal.class, () -> preflight.check(run, new AbortSignal(), null));
    }

    private Enum<?> reasonFor(String task) {
        return refusalOf(run("a", task, "Running")).reason();
    }

    @ParameterizedTest
    @CsvSource({
        "flush: {}, NodeNotOptedIn",
        "pressure: {}, NodeNotOptedIn",
        "outage: {}, NodeNotOptedIn",
        "'flush: {}, dryRun: true', NodeNotOptedIn",
        "rollout: {}, NoKubeProxy"
    })
    void aNodeThatHasNotOptedInMayOnlyObserve(String task, Reason reason) {
        labelNode(Map.of());
        assertThat(reasonFor(task)).isEqualTo(reason);
        labelNode(Map.of(Names.ALLOW_FAULTS, "false"));
        assertThat(reasonFor(task)).isEqualTo(reason);
    }

    @ParameterizedTest
    @CsvSource({"flush: {}, Stopped", "rollout: {}, Stopped", "'flush: {}, dryRun: true', NoKubeProxy"})
    void theStopSwitchAllowsOnlyADryRun(String task, Reason reason) {
        objects.put(Names.STOP_SWITCH, new ConfigMap());
        assertThat(reasonFor(task)).isEqualTo(reason);
    }

    @Test
    void aDiagnoseOnlyAgentRunsNothing() {
        settings.put("flushpoint.diagnose-only", "true");
        assertThat(reasonFor("flush: {}")).isEqualTo(Reason.DiagnoseOnly);
    }

    @ParameterizedTest
    @CsvSource({
        "b, flush: {}, Running, OverLimit",
        "b, flush: {}, Completed, OverLimit",
        "b, flush: {}, Pending, NoKubeProxy",
        "a, flush: {}, Running, NoKubeProxy",
        "b, rollout: {}, Running, NoKubeProxy",
        "b, 'flush: {}, dryRun: true', Running, NoKubeProxy"
    })
    void onlyAnotherNodeThatMayBeFaultedTakesTheSlot(String node, String task, String phase, Reason reason) {
        objects.put("noderuns", Map.of("items", List.of(run(node, task, phase))));
        assertThat(reasonFor("flush: {}")).isEqualTo(reason);
    }

    @Test
    void aRunIsStartedForAMinuteByTheApiServersClock() {
        NodeRun run = run("a", "flush: {}", "Running");
        assertThat(refusalOf(run).reason()).isEqualTo(Reason.NoKubeProxy);
        run.getMetadata().getManagedFields().getFirst().setTime("2026-01-01T00:01:01Z");
        assertThat(refusalOf(run)).hasMessageContaining("1m1s old");
    }
}
