package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.Names;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Publishes the last commit from a clone to a real registry, and deletes the clone. Then it follows the release's own
 * copy of the tutorial, with no Java in sight.
 */
@Tag("publish")
class PublishTest {
    private static final Path CACHE = Path.of(System.getenv("FLUSHPOINT_CACHE"));
    private static final Path KUBECONFIG = Path.of(System.getenv("KUBECONFIG"));
    private static final String TRUST_THE_LAB = "SSL_CERT_FILE=" + KUBECONFIG.resolveSibling("ca.crt");
    private static final Pattern SHELL_BLOCK = Pattern.compile("(?ms)^```sh\n(.*?)^```$");

    @TempDir
    static Path folder;

    private static String registry;
    private static String version;
    private static String values;

    @BeforeAll
    static void publish() throws IOException {
        values = Lab.saveValues(folder);
        registry = Lab.lab("registry").ok().strip() + "/sre";
        version = shell(Lab.REPO, "source scripts/version.sh; echo $VERSION").strip();
        shell(folder, """
            git clone --quiet file://%s clone
            MAKEFLAGS= make -C clone publish REGISTRY=%s
            mv clone/target/dist .
            rm -rf clone
            cd dist && sha256sum --check --quiet SHA256SUMS
            """.formatted(Lab.REPO, registry));
    }

    @AfterAll
    static void installTheWorkingTree() {
        // An upgrade would keep the client-side apply of the release that Helm 3 made.
        Lab.install(Lab.REPO, "--create-namespace", "--server-side=true", "--force-conflicts", values);
    }

    @Test
    void eachImageIsThereForBothArchitecturesAndNamesItsSource() throws IOException {
        String revision = shell(Lab.REPO, "git rev-parse HEAD").strip();
        for (String image : List.of("operator", "agent")) {
            for (String architecture : List.of("amd64", "arm64")) {
                JsonNode found = new ObjectMapper()
                        .readTree(shell(
                                folder,
                                "skopeo inspect --override-arch %s docker://%s/flushpoint-%s:%s"
                                        .formatted(architecture, registry, image, version)));
                assertThat(found.get("Architecture").asText()).isEqualTo(architecture);
                assertThat(Stream.of("version", "revision", "source")
                                .map(label -> found.at("/Labels/org.opencontainers.image." + label)
                                        .asText()))
                        .containsExactly(version, revision, "file://" + Lab.REPO);
            }
        }
    }

    @Test
    void aPublishedVersionIsNotOverwritten() {
        assertThat(shell(Lab.REPO, "! REGISTRY=%s scripts/publish 2>&1".formatted(registry)))
                .contains("has version %s already".formatted(version), "OVERWRITE=true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"helm-4.2.0", "helm-3"})
    void theTutorialWorks(String helm) throws IOException {
        Lab.uninstall();
        Lab.kubectl("delete", "-f", Lab.REPO.resolve("helm/crds").toString()).ok();
        Lab.kubectl("delete", "namespace", Lab.NAMESPACE).ok();
        Path home = Files.createDirectory(folder.resolve(helm));

        String output = followTheTutorial(home, CACHE.resolve(helm + "/bin"));

        System.out.println(output);
        assertThat(output)
                .contains("This cluster is ready", "Planned", "was still down on " + Lab.IPTABLES, "exit code 1");
        assertThat(home.resolve("report.html")).content().contains(Lab.IPTABLES, "<svg");
        assertThat(Lab.API.pods().inNamespace(Lab.NAMESPACE).list().getItems())
                .isNotEmpty()
                .allSatisfy(pod -> assertThat(
                                pod.getSpec().getContainers().getFirst().getImage())
                        .startsWith(registry)
                        .contains("@sha256:"));
        Kernel.settled(Lab.IPTABLES).assertMatchesApi();
        Lab.kubectl("label", "nodes", "--all", Names.ALLOW_FAULTS + "-").ok();
    }

    /** Runs every shell block, with the lab's settings in place of the first. Empty folders cover every JDK. */
    private static String followTheTutorial(Path home, Path helm) throws IOException {
        List<String> blocks = SHELL_BLOCK
                .matcher(Files.readString(folder.resolve("dist/docs/tutorial.md")))
                .results()
                .map(block -> block.group(1))
                .toList();
        assertThat(blocks.getFirst().lines().map(line -> line.replaceFirst("=.*", "")))
                .containsExactly("REGISTRY", "VERSION", "NODE", "DIST");
        Path script = Files.writeString(
                home.resolve("tutorial.sh"),
                """
            for jdk in %s /usr/lib/jvm; do [ ! -d $jdk ] || mount -t tmpfs none $jdk; done
            if command -v java; then exit 1; fi
            REGISTRY=%s VERSION=%s NODE=%s DIST=%s
            """.formatted(System.getProperty("java.home"), registry, version, Lab.IPTABLES, folder.resolve("dist"))
                        + String.join("", blocks.subList(1, blocks.size())));
        String path = "%s:$(dirname $(command -v kubectl)):/usr/bin:/bin".formatted(helm);
        return shell(
                home,
                "env -i HOME=%s PATH=%s KUBECONFIG=%s %s unshare --mount bash -e %s"
                        .formatted(home, path, KUBECONFIG, TRUST_THE_LAB, script));
    }

    private static String shell(Path directory, String script) {
        return Command.run(
                        List.of("env", "--chdir", directory.toString(), TRUST_THE_LAB, "bash", "-ec", script),
                        "",
                        Duration.ofMinutes(15))
                .ok();
    }
}
