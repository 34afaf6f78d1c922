package dev.flushpoint.cluster;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.BasicBuilder;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.Interceptor;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** A client that sends each request to an API server's own address, and moves to the next when one fails. */
public final class DirectClient implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(DirectClient.class.getName());
    private static final int CONNECT_TIMEOUT_MILLIS = 3_000;

    static {
        // No new connection can be made while conntrack is full, so an idle one is kept for nearly the server's 90s.
        System.setProperty("jdk.httpclient.keepalive.timeout", "80");
    }

    private final ApiAddresses addresses;
    private final KubernetesClient client;

    /** Makes no request: the API server may be out of reach. */
    public DirectClient(Config config, Path addressFile, KubernetesSerialization serialization) {
        URI configured = URI.create(config.getMasterUrl());
        addresses = new ApiAddresses(configured.getRawAuthority(), addressFile);
        Config brisk = new ConfigBuilder(config)
                .withConnectionTimeout(CONNECT_TIMEOUT_MILLIS)
                .withRequestRetryBackoffLimit(3)
                .build();
        client = new KubernetesClientBuilder()
                .withConfig(brisk)
                .withKubernetesSerialization(serialization)
                .withHttpClientFactory(new JdkHttpClientFactory())
                .withHttpClientBuilderConsumer(builder -> redirect(builder, brisk, configured.getHost()))
                .build();
    }

    private void redirect(HttpClient.Builder builder, Config config, String configuredHost) {
        try {
            X509TrustManager authority = (X509TrustManager) SSLUtils.trustManagers(config)[0];
            builder.sslContext(
                    SSLUtils.keyManagers(config), new TrustManager[] {new NamedTrust(authority, configuredHost)});
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("Could not load the cluster's certificate authority", e);
        }
        builder.addOrReplaceInterceptor("direct", new Interceptor() {
            @Override
            public void before(BasicBuilder changed, HttpRequest request, RequestTags tags) {
                URI uri = request.uri();
                String query = uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery();
                changed.uri(URI.create(uri.getScheme() + "://" + addresses.current() + uri.getRawPath() + query));
            }

            @Override
            public void afterConnectionFailure(HttpRequest request, Throwable failure) {
                addresses.failed(request.uri().getRawAuthority());
            }
        });
    }

    public KubernetesClient client() {
        return client;
    }

    /** Looks the servers' addresses up. Call it before starting watches, and before each fault. */
    public void refresh() {
        try {
            addresses.learn(client.discovery()
                    .v1()
                    .endpointSlices()
                    .inNamespace("default")
                    .withLabel("kubernetes.io/service-name", "kubernetes")
                    .list()
                    .getItems());
        } catch (KubernetesClientException e) {
            LOG.log(System.Logger.Level.WARNING, "Could not look up the API server addresses: {0}", e.getMessage());
        }
    }

    @Override
    public void close() {
        client.close();
    }
}
