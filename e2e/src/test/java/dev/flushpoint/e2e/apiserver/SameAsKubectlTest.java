package dev.flushpoint.e2e.apiserver;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.flushpoint.e2e.apiserver.RecordingServer.Creation;
import dev.flushpoint.e2e.apiserver.RecordingServer.Seen;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the real kubectl and the plugin with the same files, and compares what a server gets from each. */
@Tag("api")
class SameAsKubectlTest {
    private static final Path INPUTS = Lab.REPO.resolve("e2e/src/test/resources/same-as-kubectl");
    private static final String CREATE = "kubectl create --dry-run=server --validate=false";
    private static final String RUN = "kubectl flushpoint run";

    @TempDir
    static Path folder;

    private RecordingServer server;
    private RecordingProxy proxy;

    /** One entry of kubeconfigs.yaml, which explains the fields. */
    record Case(
            String name,
            @JsonSetter(nulls = Nulls.AS_EMPTY) String cluster,
            @JsonSetter(nulls = Nulls.AS_EMPTY) String user,
            @JsonSetter(nulls = Nulls.AS_EMPTY) String before,
            @JsonSetter(nulls = Nulls.AS_EMPTY) String flags,
            @JsonSetter(nulls = Nulls.AS_EMPTY) String serves,
            @Nullable String sends,
            @Nullable String path,
            @Nullable String tunnel,
            @Nullable String prints,
            @Nullable String fails,
            int exit) {
        @Override
        public String toString() {
            return name;
        }
    }

    record Outcome(Command command, Seen seen, Set<String> tunnels) {
        List<String> paths() {
            return seen.creations().stream().map(Creation::path).toList();
        }

        List<JsonNode> bodies() {
            return seen.creations().stream().map(Creation::body).toList();
        }
    }

    @BeforeAll
    static void makeKeys() {
        assertThat(Command.run(List.of("kubectl", "version", "--client"), "").ok())
                .contains("Client Version");
        Command.run(List.of("bash", INPUTS.resolve("make-files.sh").toString(), folder.toString()), "")
                .ok();
    }

    static List<Case> cases() throws IOException {
        return List.of(
                new YAMLMapper().readValue(INPUTS.resolve("kubeconfigs.yaml").toFile(), Case[].class));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void kubeconfig(Case given) throws IOException, GeneralSecurityException {
        start(given.serves());
        writeKubeconfig(given.cluster(), given.user());
        String flags = " -f - " + given.flags() + " <diagnosis.yaml";
        Outcome kubectl = run(given.before(), CREATE + flags);
        Outcome plugin = run(given.before(), RUN + flags);

        assertThat(plugin.seen().identities())
                .as(plugin.command().output())
                .isEqualTo(kubectl.seen().identities());
        assertThat(plugin.paths()).isEqualTo(kubectl.paths());
        assertThat(plugin.tunnels()).isEqualTo(kubectl.tunnels());
        assertThat(plugin.tunnels()).isEqualTo(given.tunnel() == null ? Set.of() : Set.of(given.tunnel()));
        if (given.fails() != null) {
            assertThat(kubectl.command().exitCode()).isNotZero();
            assertThat(plugin.seen().identities()).isEmpty();
            assertThat(plugin.command().output()).contains(given.fails()).hasLineCount(1);
            assertThat(plugin.command().exitCode()).isEqualTo(given.exit());
            return;
        }
        kubectl.command().ok();
        assertThat(plugin.seen().identities()).containsExactly(given.sends());
        if (given.path() != null) {
            assertThat(plugin.paths().getFirst()).matches(given.path() + "/servicediagnoses");
        }
        if (given.prints() != null) {
            assertThat(List.of(kubectl, plugin))
                    .allSatisfy(each -> assertThat(each.command().output()).contains(given.prints()));
        }
    }

    @Test
    void anExecPluginIsToldTheSame() throws IOException, GeneralSecurityException {
        start("");
        writeKubeconfig("""
                server: $SERVER, certificate-authority: ca.crt, tls-server-name: api.test, disable-compression: yes,
                extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: [a, 1]}}]""", """
                exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [token],
                interactiveMode: IfAvailable, provideClusterInfo: true}""");
        Map<String, Object> told = new HashMap<>();
        for (String client : List.of(CREATE, RUN)) {
            // Standard input is a terminal, and standard output is not.
            Outcome outcome = run("", "script -qec '%s -f diagnosis.yaml | cat' /dev/null <<<typed".formatted(client));
            assertThat(outcome.seen().identities())
                    .containsExactly("authorization=Bearer from-exec-typed, sni=api.test");
            told.put(
                    client,
                    new ObjectMapper().readTree(folder.resolve("exec-info.json").toFile()));
            Files.delete(folder.resolve("exec-info.json"));
        }
        assertThat(told.get(RUN)).isEqualTo(told.get(CREATE));
        assertThat(told.get(RUN).toString()).contains("\"interactive\":true", "audience");
    }

    @Test
    void aWebSocketCarriesTheSameIdentity() throws IOException, GeneralSecurityException {
        start("");
        writeKubeconfig(
                "server: 'https://front.test', certificate-authority: ca.crt, tls-server-name: api.test, proxy-url: 'http://$PROXY'",
                "token: t, client-certificate: ec.crt, client-key: ec.key, as: viewer");
        Outcome kubectl = run("", CREATE + " -f diagnosis.yaml");
        Outcome plugin = run("", "kubectl flushpoint bundle worker");
        assertThat(plugin.seen().upgrades())
                .as(plugin.command().output())
                .containsExactly("CN=ec, authorization=Bearer t, impersonate-user=viewer, sni=api.test")
                .isEqualTo(plugin.seen().identities())
                .isEqualTo(kubectl.seen().identities());
    }

    @Test
    void manifestsAreReadAlike() throws IOException, GeneralSecurityException {
        start("");
        writeKubeconfig("", "");
        String yaml = Files.readString(INPUTS.resolve("manifests.yaml"));
        String json = Files.readString(INPUTS.resolve("manifests.json"));
        String windows = "\uFEFF" + yaml.replace("\n", "\r\n");
        Files.writeString(folder.resolve("1.yaml"), yaml.stripTrailing());
        Files.write(folder.resolve("2.yaml"), windows.getBytes(UTF_8));
        Files.write(folder.resolve("3.yaml"), windows.getBytes(UTF_16LE));
        Files.writeString(folder.resolve("4.json"), "\uFEFF" + json);
        String files = " -f 1.yaml -f 2.yaml -f 3.yaml -f 4.json";
        Outcome kubectl = run("", CREATE + files);
        Outcome plugin = run("", RUN + files);
        kubectl.command().ok();
        assertThat(plugin.bodies())
                .as(plugin.command().output())
                .hasSize(3 * 6 + 2)
                .isEqualTo(kubectl.bodies());
    }

    private void start(String serves) throws IOException, GeneralSecurityException {
        // Neither client uses a proxy from the environment for a loopback address, so one case needs the hub's own.
        server = switch (serves) {
            case "http" -> RecordingServer.plain();
            case "hub" -> RecordingServer.withTls(Lab.API.getMasterUrl().getHost(), folder.resolve("server.p12"));
            default ->
                RecordingServer.withTls("127.0.0.1", folder.resolve((serves.isEmpty() ? "server" : serves) + ".p12"));
        };
        proxy = new RecordingProxy(server.address());
    }

    @AfterEach
    void stop() throws IOException {
        proxy.close();
        server.close();
    }

    /** The shell expands this when a client is run. */
    private static void writeKubeconfig(String cluster, String user) throws IOException {
        Files.writeString(folder.resolve("template"), """
            current-context: a
            clusters: [{name: a, cluster: {%s}}]
            users: [{name: a, user: {%s}}]
            contexts: [{name: a, context: {cluster: a, user: a}}]
            """.formatted(
                        cluster.isEmpty() ? "server: $SERVER, certificate-authority: ca.crt" : cluster,
                        user.isEmpty() ? "token: t" : user));
    }

    /** In a mount namespace of its own, so that a case can put a service account's files in place. */
    private Outcome run(String before, String line) {
        String script = """
            cd %s
            export HOST=%s PORT=%d PROXY=127.0.0.1:%d HOME=$PWD KUBECONFIG=$PWD/keys/config KUBECACHEDIR=$(mktemp -dp .)
            SERVER=https://$HOST:$PORT
            unset NO_PROXY no_proxy SSL_CERT_FILE SSL_CERT_DIR
            source <(printf 'cat >keys/config <<END\\n%%s\\nEND\\n' "$(cat template)")
            %s
            %s
            """.formatted(
                folder, server.address().getHostString(), server.address().getPort(), proxy.port(), before, line);
        // timeout also ends an exec plugin that waits for input, which would hold the output open.
        Command command = Command.run(List.of("timeout", "30", "unshare", "--mount", "bash", "-ec", script), "");
        return new Outcome(command, server.take(), proxy.take());
    }
}
