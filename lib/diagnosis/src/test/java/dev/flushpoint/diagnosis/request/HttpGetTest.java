package dev.flushpoint.diagnosis.request;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.flushpoint.api.diagnosis.Requests;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpGetTest {
    @ParameterizedTest
    @CsvSource({
        "http://shop.test/a?b, , true",
        "http://SHOP.test:80/a?b, , true",
        "/a?b, , true",
        "/a?b, seen=1, false",
        "https://shop.test/a?b, , false",
        "/a, , false",
        "not a URL, , false"
    })
    void aRedirectLoopsOnlyIfTheNextRequestWouldBeTheSame(String location, String cookie, boolean loops)
            throws IOException {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0, "/", exchange -> {
                    exchange.getResponseHeaders().add("Location", location);
                    if (cookie != null) {
                        exchange.getResponseHeaders().add("Set-Cookie", cookie);
                    }
                    exchange.sendResponseHeaders(307, -1);
                    exchange.close();
                });
        server.start();
        try (Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), server.getAddress().getPort())) {
            Requests sent = new HttpGet("shop.test", "/a?b", false, null)
                    .send(socket)
                    .address("127.0.0.1:80")
                    .build();

            assertThat(sent.status()).isEqualTo(307);
            assertThat(sent.failed()).isEqualTo(loops);
        } finally {
            server.stop(0);
        }
    }
}
