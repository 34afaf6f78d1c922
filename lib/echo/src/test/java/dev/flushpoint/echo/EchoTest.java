package dev.flushpoint.echo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EchoTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final Echo echo = new Echo("pod-1", new InetSocketAddress(LOOPBACK, 0), new InetSocketAddress(LOOPBACK, 0));

    EchoTest() throws IOException {}

    @AfterEach
    void stop() {
        echo.close();
    }

    private static String exchange(int port, String sent) throws IOException {
        try (Socket socket = new Socket(LOOPBACK, port)) {
            socket.setSoTimeout(10_000);
            socket.getOutputStream().write(sent.getBytes(UTF_8));
            socket.shutdownOutput();
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @Test
    void namesItsPodOverHttp() throws IOException {
        assertThat(exchange(echo.http.getAddress().getPort(), "GET /any HTTP/1.0\r\n\r\n"))
                .startsWith("HTTP/1.1 200")
                .endsWith("pod-1\n");
    }

    @Test
    void echoesTcp() throws IOException {
        assertThat(exchange(echo.tcp.getLocalPort(), "ping")).isEqualTo("ping");
    }

    @Test
    void echoesUdp() throws IOException {
        try (DatagramSocket socket = new DatagramSocket(0, LOOPBACK)) {
            socket.setSoTimeout(10_000);
            socket.send(new DatagramPacket("ping".getBytes(UTF_8), 4, LOOPBACK, echo.udp.getLocalPort()));
            DatagramPacket reply = new DatagramPacket(new byte[16], 16);
            socket.receive(reply);

            assertThat(new String(reply.getData(), 0, reply.getLength(), UTF_8)).isEqualTo("ping");
        }
    }
}
