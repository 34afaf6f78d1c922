package dev.flushpoint.apiclient;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import okhttp3.mockwebserver.MockResponse;
import okhttp3.mockwebserver.MockWebServer;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The client against TLS servers on loopback. */
class DirectApiClientTest {
    private final HeldCertificate authority =
            new HeldCertificate.Builder().certificateAuthority(0).build();
    private final MockWebServer server = new MockWebServer();

    @TempDir
    Path folder;

    @AfterEach
    void stopServer() throws IOException {
        server.close();
    }

    /** Returns the server's address. */
    private String serve(String certifiedName, HeldCertificate signer) throws IOException {
        HeldCertificate own = new HeldCertificate.Builder()
                .addSubjectAlternativeName(certifiedName)
                .signedBy(signer)
                .build();
        server.useHttps(
                new HandshakeCertificates.Builder().heldCertificate(own).build().sslSocketFactory(), false);
        server.start(InetAddress.ofLiteral("127.0.0.1"), 0);
        server.enqueue(new MockResponse().setBody("""
                {"kind": "EndpointSliceList", "apiVersion": "discovery.k8s.io/v1", "items": [
                  {"ports": [{"name": "https", "port": %d}], "endpoints": [{"addresses": ["127.0.0.1"]}]}]}
                """.formatted(server.getPort())));
        return "127.0.0.1:" + server.getPort();
    }

    private static int closedPort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    /** Its configured address, 127.0.0.2, stands for the ClusterIP. */
    private DirectApiClient client(String... storedAddresses) throws IOException {
        Config config = new ConfigBuilder(Config.empty())
                .withMasterUrl("https://127.0.0.2:" + closedPort())
                .withCaCertData(Base64.getEncoder()
                        .encodeToString(authority.certificatePem().getBytes(UTF_8)))
                .build();
        return new DirectApiClient(
                config,
                Files.write(folder.resolve("servers"), List.of(storedAddresses)),
                new KubernetesSerialization());
    }

    @Test
    void movesOnFromADeadAddressAndRewritesTheFile() throws IOException {
        String live = serve("kubernetes.default.svc", authority);
        try (DirectApiClient client = client("127.0.0.1:" + closedPort(), live)) {
            client.refresh();
        }
        assertThat(folder.resolve("servers")).hasContent(live);
    }

    @Test
    void trustsACertificateForTheConfiguredAddressAtAnother() throws IOException {
        try (DirectApiClient client = client(serve("127.0.0.2", authority))) {
            assertThat(client.client().raw("/version")).contains("EndpointSliceList");
        }
    }

    @Test
    void sendsNothingToAKubeletWithACertificateFromTheSameAuthority() throws IOException {
        assertUntrusted(serve("127.0.0.1", authority));
    }

    @Test
    void sendsNothingToAServerCertifiedByAnotherAuthority() throws IOException {
        assertUntrusted(serve(
                "kubernetes.default.svc",
                new HeldCertificate.Builder().certificateAuthority(0).build()));
    }

    private void assertUntrusted(String address) throws IOException {
        try (DirectApiClient client = client(address)) {
            assertThatThrownBy(() -> client.client().raw("/version")).isInstanceOf(KubernetesClientException.class);
        }
        assertThat(server.getRequestCount()).isZero();
    }
}
