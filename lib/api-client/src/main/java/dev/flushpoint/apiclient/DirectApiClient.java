package dev.flushpoint.apiclient;

import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.net.ssl.SSLSession;
import okhttp3.OkHttpClient;
import okhttp3.internal.tls.OkHostnameVerifier;

/**
 * A Kubernetes client that does not depend on the {@code kubernetes} ClusterIP, which a flush removes. It notices a
 * connection that has died without a reset, and reconnects to the next server.
 */
public final class DirectApiClient implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(DirectApiClient.class.getName());
    private static final String SERVICE_NAME = "kubernetes.default.svc";
    private static final int CONNECT_TIMEOUT_MILLIS = 3_000;

    /**
     * A connection is closed when a ping is still unanswered when the next ping is due. Pings are HTTP/2 and WebSocket
     * frames, not API requests.
     */
    private static final long PING_MILLIS = 8_000;

    /** The delay doubles with each failure, up to 32 times this. */
    private static final int WATCH_RETRY_MILLIS = 250;

    private final ApiAddresses addresses;
    private final KubernetesClient client;

    /** Makes no request, since the API server may be out of reach. */
    public DirectApiClient(Config config, Path addressFile, KubernetesSerialization serialization) {
        URI configured = URI.create(config.getMasterUrl());
        addresses = new ApiAddresses(configured.getRawAuthority(), addressFile);
        client = new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(config)
                        .withConnectionTimeout(CONNECT_TIMEOUT_MILLIS)
                        .withRequestRetryBackoffLimit(3)
                        .withWebsocketPingInterval(PING_MILLIS)
                        .withWatchReconnectInterval(WATCH_RETRY_MILLIS)
                        .build())
                .withKubernetesSerialization(serialization)
                .withHttpClientFactory(new OkHttpClientFactory() {
                    @Override
                    protected void additionalConfig(OkHttpClient.Builder builder) {
                        builder.addInterceptor(new FailoverInterceptor(addresses))
                                .hostnameVerifier((_, session) -> isApiServer(session, configured.getHost()));
                    }
                })
                .build();
    }

    /**
     * Managed clusters leave a server's own address out of its certificate, so the certificate must name what the
     * client was configured with. Trusting the CA alone is not enough, because the same CA can sign kubelets'
     * certificates.
     */
    private static boolean isApiServer(SSLSession session, String configuredHost) {
        return Stream.of(SERVICE_NAME, configuredHost.replaceAll("[\\[\\]]", ""))
                .anyMatch(name -> OkHostnameVerifier.INSTANCE.verify(name, session));
    }

    public KubernetesClient client() {
        return client;
    }

    /** Looks up the API servers' addresses. Call this before starting watches, and before each fault. */
    public void refresh() {
        try {
            var slices = client.resources(EndpointSlice.class).inNamespace("default");
            var servers = slices.withLabel("kubernetes.io/service-name", "kubernetes");
            addresses.learn(servers.list().getItems());
        } catch (KubernetesClientException e) {
            LOG.log(Level.WARNING, "Could not look up the API server addresses: {0}", e.getMessage());
        }
    }

    /**
     * Call this about once a minute. A server closes a connection that is idle for 90s, and no new connection can be
     * made while conntrack is full. After a failover, this also looks up the servers' addresses again.
     */
    public void keepConnectionOpen() {
        if (addresses.failedSinceLearning()) {
            refresh();
            return;
        }
        try {
            client.raw("/version");
        } catch (KubernetesClientException e) {
            LOG.log(Level.DEBUG, "The API server is out of reach", e);
        }
    }

    @Override
    public void close() {
        client.close();
    }
}
