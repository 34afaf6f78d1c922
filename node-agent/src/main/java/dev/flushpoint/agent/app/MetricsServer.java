package dev.flushpoint.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.flushpoint.dataplane.linux.SystemException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheus.PrometheusConfig;
import io.micrometer.prometheus.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;

/**
 * The agent's only listener: health and metrics. It uses the JDK's server, since Quarkus's would cost every node tens
 * of MiB. There is no liveness endpoint, because a fault must never cause a restart of the agent.
 */
@SuppressWarnings("deprecation") // This registry has the smaller footprint of the two.
final class MetricsServer {
    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

    MeterRegistry metrics() {
        return metrics;
    }

    void serve(InetSocketAddress address, BooleanSupplier ready) {
        new JvmMemoryMetrics().bindTo(metrics);
        System.setProperty("sun.net.httpserver.maxReqTime", "5");
        System.setProperty("sun.net.httpserver.maxRspTime", "30");
        System.setProperty("jdk.httpserver.maxConnections", "64");
        try {
            HttpServer server = HttpServer.create(address, 0);
            server.createContext(
                    "/metrics", exchange -> answer(exchange, 200, "text/plain; version=0.0.4", metrics.scrape()));
            server.createContext("/q/health", exchange -> {
                boolean up = ready.getAsBoolean();
                String body = "{\"status\":\"%s\"}".formatted(up ? "UP" : "DOWN");
                answer(exchange, up ? 200 : 503, "application/json", body);
            });
            server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
            server.start();
        } catch (IOException e) {
            throw new SystemException(
                    "listen at %s; if the port is taken, set the chart's agent.port".formatted(address), e);
        }
    }

    private static void answer(HttpExchange exchange, int status, String type, String text) throws IOException {
        try (exchange) {
            byte[] body = text.getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", type);
            exchange.sendResponseHeaders(status, body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
