package dev.flushpoint.operator;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** An API server on loopback. It stores what is PUT, serves it again, and has nothing else. */
public final class FakeApiServer implements AutoCloseable {
    /** Each as "METHOD path". */
    public final List<String> requests = new CopyOnWriteArrayList<>();

    /** The body of each POST. */
    public final List<String> posted = new CopyOnWriteArrayList<>();

    public final KubernetesClient client;
    public volatile boolean writesConflict;

    private final Map<String, byte[]> stored = new ConcurrentHashMap<>();
    private final HttpServer server;

    public FakeApiServer() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.createContext("/", exchange -> {
            try (exchange) {
                String path = exchange.getRequestURI().getPath();
                requests.add(exchange.getRequestMethod() + " " + path);
                if (exchange.getRequestMethod().equals("POST")) {
                    posted.add(new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
                }
                boolean write = exchange.getRequestMethod().equals("PUT");
                if (write && !writesConflict) {
                    stored.put(path, exchange.getRequestBody().readAllBytes());
                }
                int status = write && writesConflict ? 409 : stored.containsKey(path) ? 200 : 404;
                byte[] body = status == 200 ? stored.get(path) : "{}".getBytes(StandardCharsets.UTF_8);
                exchange.sendResponseHeaders(status, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + server.getAddress().getPort());
        client = new KubernetesClientBuilder()
                .withConfig(config)
                .withHttpClientFactory(new OkHttpClientFactory())
                .build();
    }

    @Override
    public void close() {
        client.close();
        server.stop(0);
    }
}
