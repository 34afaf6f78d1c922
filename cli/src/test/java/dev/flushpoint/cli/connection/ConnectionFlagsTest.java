package dev.flushpoint.cli.connection;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import okhttp3.mockwebserver.Dispatcher;
import okhttp3.mockwebserver.MockResponse;
import okhttp3.mockwebserver.MockWebServer;
import okhttp3.mockwebserver.RecordedRequest;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

/** Refusals, and what happens during a long command. SameAsKubectlTest, in the API tier, compares with kubectl. */
class ConnectionFlagsTest {
    private static final String TRUSTED = "server: $SERVER, certificate-authority: ca.crt";
    private static final String EXEC = "apiVersion: client.authentication.k8s.io/v1beta1";
    private static final String PAST = "2020-01-01T00:00:00+01:00";
    private static final HeldCertificate AUTHORITY =
            new HeldCertificate.Builder().certificateAuthority(0).build();

    @TempDir
    Path folder;

    private final MockWebServer server = new MockWebServer();
    private final List<String> identities = new ArrayList<>();
    private Function<String, MockResponse> answer = _ -> new MockResponse();

    @BeforeEach
    void serve() throws IOException {
        HandshakeCertificates tls = new HandshakeCertificates.Builder()
                .heldCertificate(new HeldCertificate.Builder()
                        .addSubjectAlternativeName("127.0.0.1")
                        .signedBy(AUTHORITY)
                        .build())
                .addTrustedCertificate(AUTHORITY.certificate())
                .build();
        server.useHttps(tls.sslSocketFactory(), false);
        server.requestClientAuth();
        server.setDispatcher(new Dispatcher() {
            @Override
            public MockResponse dispatch(RecordedRequest request) {
                String header = request.getHeader("Authorization");
                identities.add(
                        header != null
                                ? header
                                : String.valueOf(request.getHandshake().peerPrincipal()));
                return answer.apply(identities.getLast());
            }
        });
        server.start(InetAddress.ofLiteral("127.0.0.1"), 0);
        Files.writeString(folder.resolve("ca.crt"), AUTHORITY.certificatePem());
        Files.writeString(
                folder.resolve("other.key"),
                new HeldCertificate.Builder().build().privateKeyPkcs8Pem());
        Files.writeString(folder.resolve("empty"), "");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        server: '127.0.0.1:1'                                    | server of the cluster 'a'
        server: 'https://jo:secret@127.0.0.1:1'                  | server of the cluster 'a'
        $TRUSTED, pinned-key: x                                  | pinned-key of the cluster 'a'
        $TRUSTED, insecure-skip-tls-verify: true                 | cannot stand beside certificate-authority
        $TRUSTED, certificate-authority-data: eA==               | cannot stand beside certificate-authority-data
        $TRUSTED, proxy-url: 'https://jo:secret@127.0.0.1:1'     | proxy-url of the cluster 'a'
        server: $SERVER, insecure-skip-tls-verify: 'true'        | must be true or false
        server: $SERVER, certificate-authority: absent           | absent, which does not exist
        server: $SERVER, certificate-authority: empty            | holds no certificate
        server: $SERVER, certificate-authority-data: '-'         | is not base64
        """)
    void refusesAClusterByTheField(String cluster, String message) {
        assertRefused(catchThrowable(() -> open(cluster.replace("$TRUSTED", TRUSTED), "token: t")), message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        token: secret, As: viewer                                | As of the user 'a'
        token: secret, as-groups: [viewers]                      | as-groups of the user 'a'
        token: secret, as: ' '                                   | needs a user's name
        token: secret, as: no                                    | must be a string
        token: secret, as: "a\\r\\nImpersonate-Group: b"         | line break
        token: "secret\\n"                                       | token of the user 'a'
        token: secret, username: jo                              | cannot stand beside username
        tokenFile: absent                                        | tokenFile of the user 'a'
        tokenFile: empty                                         | which is empty
        client-certificate: ca.crt                               | client-key of the user 'a'
        client-certificate: ca.crt, client-key: other.key        | must hold the key of client-certificate
        auth-provider: {name: gcp}                               | auth-provider of the user 'a'
        auth-provider: {name: oidc, config: {id-token: e30.eyJleHAiOjF9.secret}} | auth-provider.config.id-token
        exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: cat}  | exec.apiVersion
        exec: {apiVersion: client.authentication.k8s.io/v1, command: cat}        | exec.interactiveMode
        exec: {$EXEC, command: ./absent, installHint: Get it here.}              | cannot be started. Get it here.
        exec: {$EXEC, command: echo, args: [secret]}                             | did not print one ExecCredential
        exec: {$EXEC, command: echo, args: ['{kind: ExecCredential, apiVersion: v1}']} | must be the kubeconfig's
        exec: {$EXEC, command: echo, args: ['{kind: ExecCredential, $EXEC}']}    | neither a token nor a certificate
        token: secret}}, {name: a, user: {token: b                               | has the name 'a' twice
        token: secret: x                                                         | is not valid YAML or JSON: line 4
        """)
    void refusesAUserByTheField(String user, String message) {
        assertRefused(catchThrowable(() -> open(TRUSTED, user.replace("$EXEC", EXEC))), message);
    }

    private void assertRefused(Throwable thrown, String message) {
        CliException problem = CliException.of(requireNonNull(thrown));
        assertThat(problem).hasMessageContaining(message).hasMessageNotContaining("secret");
        assertThat(problem.exit()).isEqualTo(ExitCode.USAGE);
    }

    @Test
    void runsAnExecPluginAgainOnlyAfterItsCredentialHasExpired() throws IOException {
        nextLogin(token("expired").put("expirationTimestamp", PAST));
        try (KubernetesClient client = openWithExec()) {
            nextLogin(token("lasting").put("expirationTimestamp", "2999-01-01T00:00:00Z"));
            client.raw("/version");
            nextLogin(token("not-needed"));
            client.raw("/version");
        }
        assertThat(identities).containsExactly("Bearer lasting", "Bearer lasting");
    }

    @Test
    void aRenewalThatFailsSendsNothing() throws IOException {
        nextLogin(token("expired").put("expirationTimestamp", PAST));
        try (KubernetesClient client = openWithExec()) {
            Files.delete(folder.resolve("login"));
            assertRefused(catchThrowable(() -> client.raw("/version")), "failed with exit code 1");
        }
        assertThat(identities).isEmpty();
    }

    @Test
    void aRejectedCertificateIsReplacedOnANewConnection() throws IOException {
        answer = identity -> new MockResponse()
                .setResponseCode(identity.equals("CN=old") ? 401 : 200)
                .setBody("{}");
        nextLogin(certificate("old"));
        try (KubernetesClient client = openWithExec()) {
            nextLogin(certificate("new"));
            client.raw("/version");
        }
        assertThat(identities).containsExactly("CN=old", "CN=new");
    }

    @Test
    void aRejectedTokenIsReadAgainAndSentOnlyIfItHasChanged() throws IOException {
        answer = _ -> new MockResponse().setResponseCode(401);
        Files.writeString(folder.resolve("token"), "old\n");
        try (KubernetesClient client = open(TRUSTED, "tokenFile: token")) {
            Files.writeString(folder.resolve("token"), "new\r\n");
            catchThrowable(() -> client.raw("/version"));
            assertThat(CliException.of(catchThrowable(() -> client.raw("/version"))))
                    .hasMessageContaining("does not accept your credentials");
        }
        assertThat(identities).containsExactly("Bearer old", "Bearer new", "Bearer new");
    }

    @Test
    void followsNoRedirect() throws IOException {
        answer = _ -> new MockResponse().setResponseCode(307).setHeader("Location", "/elsewhere");
        try (KubernetesClient client = open(TRUSTED, "token: t")) {
            assertThat(CliException.of(catchThrowable(() -> client.raw("/version"))))
                    .hasMessageContaining("307");
        }
        assertThat(identities).hasSize(1);
    }

    private static ObjectNode token(String token) {
        return JsonNodeFactory.instance.objectNode().put("token", token);
    }

    private static ObjectNode certificate(String name) {
        HeldCertificate held = new HeldCertificate.Builder()
                .commonName(name)
                .signedBy(AUTHORITY)
                .build();
        return JsonNodeFactory.instance
                .objectNode()
                .put("clientCertificateData", held.certificatePem())
                .put("clientKeyData", held.privateKeyPkcs8Pem());
    }

    private void nextLogin(ObjectNode status) throws IOException {
        Files.writeString(folder.resolve("login"), "{kind: ExecCredential, %s, status: %s}".formatted(EXEC, status));
    }

    private KubernetesClient openWithExec() throws IOException {
        return open(TRUSTED, "exec: {%s, command: cat, args: ['%s']}".formatted(EXEC, folder.resolve("login")));
    }

    private KubernetesClient open(String cluster, String user) throws IOException {
        Path file = Files.writeString(folder.resolve("config"), """
            current-context: a
            contexts: [{name: a, context: {cluster: a, user: a}}]
            clusters: [{name: a, cluster: {%s}}]
            users: [{name: a, user: {%s}}]
            """.formatted(
                        cluster.replace("$SERVER", "https://127.0.0.1:" + server.getPort()), user));
        return CommandLine.populateCommand(new ConnectionFlags(), "--kubeconfig", file.toString())
                .open();
    }
}
