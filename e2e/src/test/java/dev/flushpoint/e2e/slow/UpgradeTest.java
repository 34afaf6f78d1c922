package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.Run;
import dev.flushpoint.e2e.lab.Schedule;
import dev.flushpoint.e2e.lab.ServiceChurn;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * An upgrade from the released commit to the working tree keeps every stored result, and ends a fault that the released
 * agent left behind. What the released build stored is written to {@code target/released-samples}, as samples for the
 * unit tests.
 */
@ExtendWith({CleanNodes.class, TestApp.class})
@Tag("release")
class UpgradeTest {
    private static final String JOURNAL = "/run/flushpoint/journal.json";
    private static final String NODE = Lab.NFTABLES;
    private static final Path SAMPLES = Lab.REPO.resolve("target/released-samples");
    private static final ObjectMapper JSON = new ObjectMapper();

    @TempDir
    Path folder;

    private String values;

    @BeforeEach
    void saveValues() throws IOException {
        values = Lab.saveValues(folder);
    }

    @AfterEach
    void restoreValues() {
        Lab.install(Lab.REPO, values);
    }

    @Test
    void resultsSurviveAndTheNewAgentEndsTheOldAgentsFault() throws IOException {
        String commit =
                Files.readString(Lab.REPO.resolve("e2e/released-commit")).strip();
        Path release = Path.of(System.getenv("FLUSHPOINT_CACHE"), "release-" + commit);
        assertThat(release.resolve(".complete"))
                .as("the build of scripts/build-release")
                .exists();
        Files.createDirectories(SAMPLES.resolve("journals"));
        String tag =
                Lab.agent(NODE).getSpec().getContainers().getFirst().getImage().replaceFirst(".*:", "");
        Map<String, JsonNode> stored;
        Flush interrupted;
        try {
            installRelease(release);
            runOneOfEachKind();
            stored = results();
            for (Map.Entry<String, JsonNode> result : stored.entrySet()) {
                saveSample(result.getKey(), result.getValue());
            }
            interrupted = leaveAFlushWithNoAgent();
        } finally {
            Lab.kubectl(
                            "apply",
                            "--server-side",
                            "--force-conflicts",
                            "-f",
                            Lab.REPO.resolve("helm/crds").toString())
                    .ok();
            // These are the steps of CHANGELOG.md, with the lab's own images.
            Lab.install(Lab.REPO, "--reset-then-reuse-values", "--set=image.registry=flushpoint.test,image.tag=" + tag);
        }

        Lab.eventually(
                () -> assertThat(interrupted.status().summary()).contains("agent restarted", "The node is clean"));
        assertThat(interrupted.awaitVerdict(Verdict.Error).summary()).doesNotContain("unreadable", "dead man's switch");
        awaitRules();
        assertThat(Services.answers(NODE, Lab.ECHO)).isTrue();

        Map<String, JsonNode> upgraded = results();
        assertThat(upgraded).containsKeys(stored.keySet().toArray(String[]::new));
        stored.forEach((name, before) -> assertWhole(name, before, upgraded.get(name)));
    }

    private static void awaitRules() {
        Lab.eventually(() -> Lab.WORKERS.forEach(node -> Kernel.of(node).assertMatchesApi()));
    }

    private static void installRelease(Path release) {
        for (String image : List.of("operator", "agent")) {
            Lab.lab(
                            "load",
                            release.resolve("target/images/" + image + ".tar").toString(),
                            "flushpoint.test/flushpoint-" + image + ":released")
                    .ok();
        }
        Lab.uninstall();
        Lab.kubectl("delete", "-f", Lab.REPO.resolve("helm/crds").toString(), "--timeout=60s")
                .ok();
        Lab.install(release, "--values=" + release.resolve("e2e/lab.d/values.yaml"), "--set=image.tag=released");
        awaitRules();
    }

    private static void runOneOfEachKind() throws IOException {
        awaitMeasurement(Flush.start(NODE, FlushKind.Rules, Flush.SHORT, "witness: control"));
        awaitMeasurement(saveJournal(
                "pressure",
                Pressure.start(NODE, "fillPercent: 10, duration: 5s").awaitInjected()));
        // The released watch can take a stall for lost rules unless it has seen the new scratch Service in sync.
        awaitMeasurement(saveJournal(
                "outage",
                new Outage(NODE, "action: Pause, duration: 5s, baseline: 6s")
                        .apply()
                        .awaitInjected()));
        TestApp.app("web", 2);
        TestApp.optIn();
        awaitMeasurement(new Rollout(Lab.IPTABLES, "web", "action: EvictOne").apply());
        TestApp.awaitRollout("web");
        awaitMeasurement(new ServiceChurn(NODE, "services: 5, duration: 3s, baseline: 500ms").apply());
        try (Schedule schedule = Schedule.apply(
                "released",
                "schedule: '@yearly', template: {ruleFlush: {nodes: {names: [%s]}, flush: Rules, %s}}"
                        .formatted(NODE, Flush.SHORT))) {
            schedule.makeDue(5);
            schedule.awaitResults(1);
            saveSample(
                    "experimentschedule",
                    JSON.readTree(
                            Lab.kubectl("get", "exs", "released", "-o", "json").ok()));
        }
        Lab.eventually(() ->
                assertThat(Lab.kubectl("get", "noderuns", "-o", "name").ok()).doesNotContain("released-"));
        saveSample("nodeinspection", diagnoseAndCatchAnInspection());
        saveSample(
                "nodedataplane",
                JSON.readTree(
                        Lab.kubectl("get", "nodedataplane", NODE, "-o", "json").ok()));
        Lab.eventually(() -> assertThat(Lab.API.resources(NodeRun.class).list().getItems())
                .allMatch(
                        run -> run.getStatus().settled() && run.getFinalizers().isEmpty()));
    }

    /** The verdict is the released build's business. The test needs only a result that holds measurements. */
    private static void awaitMeasurement(Run<?, ?> run) {
        ExperimentStatus<?> status = run.awaitComplete();
        assertThat(run.runs())
                .as(status.summary())
                .isNotEmpty()
                .allMatch(each -> each.getStatus().ending().kind() == Termination.Kind.Measured);
    }

    /** The operator deletes a NodeInspection as soon as it has read the answer, so only a watch sees one. */
    private static JsonNode diagnoseAndCatchAnInspection() throws IOException {
        AtomicReference<GenericKubernetesResource> answered = new AtomicReference<>();
        ResourceEventHandler<GenericKubernetesResource> handler = new ResourceEventHandler<>() {
            @Override
            public void onAdd(GenericKubernetesResource added) {}

            @Override
            public void onUpdate(GenericKubernetesResource before, GenericKubernetesResource after) {}

            @Override
            public void onDelete(GenericKubernetesResource deleted, boolean finalStateUnknown) {
                answered.set(deleted);
            }
        };
        try (var _ = Lab.API
                .genericKubernetesResources(ResourceDefinitionContext.fromResourceType(NodeInspection.class))
                .inform(handler)) {
            Diagnosis.of("web");
            Lab.eventually(() -> assertThat(answered.get()).isNotNull());
        }
        return JSON.readTree(Lab.API.getKubernetesSerialization().asJson(answered.get()));
    }

    /**
     * Leaves the journal to the next agent: the dead man's switch is killed, and kubelet cannot start the released
     * agent again.
     */
    private static Flush leaveAFlushWithNoAgent() throws IOException {
        NodeBaseline baseline = new NodeBaseline(NODE, null, Duration.ZERO);
        Flush flush = saveJournal(
                "flush", Flush.start(NODE, FlushKind.Rules, Flush.LONG).awaitInjected());
        baseline.signal(Lab.AGENT, "STOP");
        Lab.signal(NODE, "KILL", Lab.SWITCH);
        CrashAction.AGENT_GONE_FOR_GOOD.apply(baseline);

        // A switch would have restored the node by now.
        Lab.sleep(Duration.ofSeconds(3));
        assertThat(Lab.on(NODE, "pgrep", "--full", Lab.AGENT).output())
                .as("agents")
                .isEmpty();
        assertThat(Services.answers(NODE, Lab.ECHO)).isFalse();
        Lab.on(NODE, "test", "-s", JOURNAL).ok();
        return flush;
    }

    /** Every experiment, NodeRun and diagnosis as the API server returns it, by kind and name. */
    private static Map<String, JsonNode> results() throws IOException {
        Map<String, JsonNode> results = new HashMap<>();
        String installed = Lab.kubectl("get", "crds", "-o", "name").ok();
        for (var kind : Kinds.ALL) {
            // These two describe the present, and are no results. The release lacks the kinds that came after it.
            if (kind != NodeDataplane.class
                    && kind != NodeInspection.class
                    && installed.contains(HasMetadata.getFullResourceName(kind))) {
                String list = Lab.kubectl(
                                "get",
                                "--raw",
                                "/apis/%s/%s".formatted(HasMetadata.getApiVersion(kind), HasMetadata.getPlural(kind)))
                        .ok();
                JSON.readTree(list)
                        .get("items")
                        .forEach(item -> results.put(
                                HasMetadata.getSingular(kind) + "-"
                                        + item.at("/metadata/name").asText(),
                                item));
            }
        }
        return results;
    }

    private static void assertWhole(String name, JsonNode before, JsonNode after) {
        var kind = Kinds.ALL.stream()
                .filter(each -> each.getSimpleName().equals(before.get("kind").asText()))
                .findFirst()
                .orElseThrow();
        JsonNode throughJava = JSON.valueToTree(JSON.convertValue(after, kind));
        for (String part : List.of("spec", "status")) {
            assertThat(after.get(part).toPrettyString())
                    .as("the %s of %s", part, name)
                    .isEqualTo(before.get(part).toPrettyString());
            assertThat(values(part, throughJava.get(part)))
                    .as("%s, read through the Java types", name)
                    .containsAll(values(part, before.get(part)).toList());
        }
    }

    /** Each number, string and boolean below a node, as {@code path=value}. */
    private static Stream<String> values(String path, JsonNode node) {
        if (node.isArray()) {
            return IntStream.range(0, node.size()).boxed().flatMap(i -> values(path + "/" + i, node.get(i)));
        }
        return node.isObject()
                ? node.properties().stream().flatMap(field -> values(path + "/" + field.getKey(), field.getValue()))
                : Stream.of(path + "=" + node);
    }

    private static <R extends Run<?, ?>> R saveJournal(String name, R running) throws IOException {
        Files.writeString(
                SAMPLES.resolve("journals/" + name + ".json"),
                Lab.on(NODE, "cat", JOURNAL).ok());
        return running;
    }

    private static void saveSample(String name, JsonNode resource) throws IOException {
        ObjectNode sample = resource.deepCopy();
        sample.withObjectProperty("metadata").remove("managedFields");
        Files.writeString(SAMPLES.resolve(name + ".json"), sample.toPrettyString() + "\n");
    }
}
