package dev.flushpoint.agent.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SlowConfigTest {
    private HttpServer server;

    private MetricsPort serve(int status, Duration delay) throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0, "/", exchange -> {
            MonotonicClock.SYSTEM.sleep(delay);
            exchange.sendResponseHeaders(status, -1);
        });
        server.start();
        return new MetricsPort(server.getAddress(), delay.isZero() ? 10_000 : 50);
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    @Test
    void aSlowAnswerIsNotTakenForAMissingConfiguration() throws IOException {
        MetricsPort port = serve(404, Duration.ofMillis(500));
        assertThatThrownBy(() -> ProxyConfig.ask(port, ProxyInfo.Mode.iptables)).isInstanceOf(SystemException.class);
    }

    @Test
    void aKubeProxyWithoutConfigzHasAnUnknownConfiguration() throws IOException {
        assertThat(ProxyConfig.ask(serve(404, Duration.ZERO), ProxyInfo.Mode.iptables))
                .isEqualTo(ProxyConfig.UNKNOWN);
    }
}
