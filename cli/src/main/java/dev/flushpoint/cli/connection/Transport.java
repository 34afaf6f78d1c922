package dev.flushpoint.cli.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.net.Authenticator;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.net.ProxySelector;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import okhttp3.ConnectionSpec;
import okhttp3.Credentials;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.internal.tls.OkHostnameVerifier;

/**
 * The HTTP client for one cluster and user, with none of fabric8's own TLS, proxy and credential handling. It is OkHttp
 * because the JDK's client has no SOCKS, and cannot send a tls-server-name.
 */
record Transport(Cluster cluster, User user) implements HttpClient.Factory {
    /** For a whole request, which may include a new login or a long list. A silent server is given up on sooner. */
    static final int REQUEST_TIMEOUT_MILLIS = 300_000;

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration SILENCE_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration PING_INTERVAL = Duration.ofSeconds(30);
    private static final String PROXY_AUTHORIZATION = "Proxy-Authorization";

    @Override
    public HttpClient.Builder newBuilder(Config config) {
        HttpClient.Builder builder = newBuilder();
        builder.tag(config.getRequestConfig());
        return builder;
    }

    @Override
    public HttpClient.Builder newBuilder() {
        HttpClient.Factory okHttp = new OkHttpClientFactory() {
            @Override
            protected void additionalConfig(OkHttpClient.Builder builder) {
                configure(builder);
            }
        };
        return okHttp.newBuilder();
    }

    private void configure(OkHttpClient.Builder builder) {
        // The cluster's fields are checked first, so that no one logs in for a cluster that is then refused.
        useProxy(builder);
        Optional<ServerTrust> trust = cluster.url().isHttps() ? Optional.of(cluster.trust()) : Optional.empty();
        String serverName = cluster.serverName();
        boolean compresses = cluster.compresses();

        Authentication authentication = new Authentication(user);
        trust.ifPresent(
                roots -> builder.sslSocketFactory(new TlsSockets(serverName, roots, authentication::certificate), roots)
                        .hostnameVerifier((_, session) ->
                                !roots.verifies() || OkHostnameVerifier.INSTANCE.verify(serverName, session)));
        builder.connectionSpecs(List.of(trust.isPresent() ? ConnectionSpec.MODERN_TLS : ConnectionSpec.CLEARTEXT))

                // A redirect would take the identity to a server that the kubeconfig does not name.
                .followRedirects(false)
                .connectTimeout(CONNECT_TIMEOUT)
                .readTimeout(SILENCE_TIMEOUT)
                .writeTimeout(SILENCE_TIMEOUT)
                .pingInterval(PING_INTERVAL)
                .addInterceptor(chain -> {
                    Request.Builder request = chain.request().newBuilder().header("User-Agent", "kubectl-flushpoint");
                    return chain.proceed(
                            (compresses ? request : request.header("Accept-Encoding", "identity")).build());
                })
                .addInterceptor(authentication)
                .addNetworkInterceptor(authentication::noteConnection);
    }

    private void useProxy(OkHttpClient.Builder builder) {
        // Otherwise every socket obeys Java's socksProxyHost property.
        ProxySelector.setDefault(null);
        Optional<ProxyServer> proxy = cluster.proxy();
        builder.proxy(proxy.map(ProxyServer::address).orElse(Proxy.NO_PROXY));
        proxy.filter(server -> !server.username().isEmpty()).ifPresent(server -> {
            String basic = Credentials.basic(server.username(), server.password(), UTF_8);
            builder.proxyAuthenticator((_, response) -> response.request().header(PROXY_AUTHORIZATION) == null
                    ? response.request()
                            .newBuilder()
                            .header(PROXY_AUTHORIZATION, basic)
                            .build()
                    : null);
            // Java's SOCKS client asks only the default authenticator.
            Authenticator.setDefault(new Authenticator() {
                @Override
                protected PasswordAuthentication getPasswordAuthentication() {
                    return new PasswordAuthentication(
                            server.username(), server.password().toCharArray());
                }
            });
        });
    }
}
