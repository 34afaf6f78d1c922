package dev.flushpoint.e2e.apiserver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsExchange;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Records what a client sends. It answers discovery and dry runs, shows one agent's pod, and forbids the rest. */
final class RecordingServer implements AutoCloseable {
    private static final String DISCOVERY = """
        {"kind": "APIGroupList", "groups": [{"name": "flushpoint.dev",
          "versions": [{"groupVersion": "flushpoint.dev/v1alpha1", "version": "v1alpha1"}]}]}""";
    private static final String KINDS = """
        {"kind": "APIResourceList", "groupVersion": "flushpoint.dev/v1alpha1",
          "resources": [{"name": "servicediagnoses", "namespaced": true, "kind": "ServiceDiagnosis", "verbs": ["create"]}]}""";
    private static final String POD = """
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "agent", "namespace": "default", "resourceVersion": "1"},
          "spec": {"hostPID": true, "containers": [{"name": "agent"}]},
          "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [{"name": "agent", "containerID": "containerd://0", "state": {"running": {}}}]}}""";

    /** A dry run of a creation. */
    record Creation(String path, JsonNode body) {}

    /** @param identities for each different request, its credentials and its TLS server name, as sorted words */
    record Seen(Set<String> identities, List<Creation> creations, Set<String> upgrades) {
        Seen() {
            this(ConcurrentHashMap.newKeySet(), new CopyOnWriteArrayList<>(), ConcurrentHashMap.newKeySet());
        }
    }

    private final HttpServer server;
    private volatile Seen seen = new Seen();

    private RecordingServer(HttpServer server) {
        this.server = server;
        server.createContext("/", this::answer);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.start();
    }

    static RecordingServer plain() throws IOException {
        return new RecordingServer(HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0));
    }

    /** @param keys a PKCS#12 file with the password "test" */
    static RecordingServer withTls(String address, Path keys) throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(keys.toFile(), "test".toCharArray());
        KeyManagerFactory own = KeyManagerFactory.getInstance("SunX509");
        own.init(store, "test".toCharArray());
        X509Certificate stranger =
                (X509Certificate) store.getCertificate(store.aliases().nextElement());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(own.getKeyManagers(), new TrustManager[] {new AnyClient(stranger)}, null);
        HttpsServer server = HttpsServer.create(new InetSocketAddress(address, 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context) {
            @Override
            public void configure(HttpsParameters connection) {
                SSLParameters parameters = context.getDefaultSSLParameters();
                parameters.setWantClientAuth(true);
                connection.setSSLParameters(parameters);
            }
        });
        return new RecordingServer(server);
    }

    InetSocketAddress address() {
        return server.getAddress();
    }

    /** What has arrived since the last call. */
    Seen take() {
        Seen taken = seen;
        seen = new Seen();
        return taken;
    }

    private void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        String identity = identity(exchange);
        seen.identities().add(identity);
        if (exchange.getRequestHeaders().containsKey("Upgrade") && path.endsWith("/exec")) {
            seen.upgrades().add(identity);
        }
        String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
        String reply = switch (path.replaceFirst(".*?(?=/api)", "")) {
            case "/api" -> "{\"kind\": \"APIVersions\", \"versions\": [\"v1\"]}";
            case "/api/v1" -> "{\"groupVersion\": \"v1\", \"resources\": [{\"name\": \"pods\", \"kind\": \"Pod\"}]}";
            case "/apis" -> DISCOVERY;
            case "/apis/flushpoint.dev/v1alpha1" -> KINDS;
            case "/api/v1/nodes/worker" -> "{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"metadata\": {}}";
            case "/api/v1/namespaces/default/pods/agent" -> POD;
            case "/api/v1/pods", "/api/v1/namespaces/default/pods" ->
                "{\"metadata\": {\"resourceVersion\": \"1\"}, \"items\": [" + POD + "]}";
            case "/api/v1/services", "/apis/discovery.k8s.io/v1/endpointslices" -> "{\"items\": []}";
            default -> "";
        };
        if (String.valueOf(exchange.getRequestURI().getQuery()).contains("dryRun=All")) {
            seen.creations().add(new Creation(path, new ObjectMapper().readTree(body)));
            reply = body;
        }
        byte[] bytes = (reply.isEmpty() ? "{\"kind\": \"Status\", \"code\": 403, \"message\": \"recorded\"}" : reply)
                .getBytes(UTF_8);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(reply.isEmpty() ? 403 : 200, bytes.length);
        try (exchange) {
            exchange.getResponseBody().write(bytes);
        }
    }

    private static String identity(HttpExchange exchange) {
        Set<String> words = new TreeSet<>();
        exchange.getRequestHeaders().forEach((header, values) -> {
            String name = URLDecoder.decode(header, UTF_8).toLowerCase(Locale.ROOT);
            if (name.matches("(proxy-)?authorization|impersonate-.*")) {
                words.add(name + "=" + new String(String.join("+", values).getBytes(ISO_8859_1), UTF_8));
            }
        });
        if (exchange instanceof HttpsExchange tls) {
            ExtendedSSLSession session = (ExtendedSSLSession) tls.getSSLSession();
            session.getRequestedServerNames().forEach(name -> words.add("sni=" + ((SNIHostName) name).getAsciiName()));
            try {
                words.add(session.getPeerPrincipal().getName());
            } catch (SSLPeerUnverifiedException none) {
                // The client showed no certificate, so there is nothing to record.
            }
        }
        return String.join(", ", words);
    }

    @Override
    public void close() {
        server.stop(0);
    }

    /** Accepts every client, but lists an issuer that none of them has, as a proxy before an API server may. */
    private record AnyClient(X509Certificate listed) implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {}

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[] {listed};
        }
    }
}
