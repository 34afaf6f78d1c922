package dev.flushpoint.echo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** The echo Service's backend: HTTP that names its pod, and TCP and UDP echo. */
public final class Echo implements AutoCloseable {
    private static final int BACKLOG = 4096;
    private static final int IDLE_MILLIS = 60_000;
    private static final int MOST_STREAMS = 2_000;
    /** Lets kube-proxy drop this pod from its rules before the pod stops answering. */
    private static final Duration DRAIN = Duration.ofSeconds(3);

    final HttpServer http;
    final ServerSocket tcp;
    final DatagramSocket udp;
    private final byte[] greeting;
    private final Semaphore streams = new Semaphore(MOST_STREAMS);

    /** Listens for HTTP at one address, and for TCP and UDP at the other. */
    Echo(String pod, InetSocketAddress httpAddress, InetSocketAddress echoAddress) throws IOException {
        greeting = (pod + "\n").getBytes(UTF_8);
        http = HttpServer.create(httpAddress, BACKLOG, "/", this::greet);
        tcp = new ServerSocket(echoAddress.getPort(), BACKLOG, echoAddress.getAddress());
        udp = new DatagramSocket(echoAddress);
        http.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        http.start();
        Thread.startVirtualThread(this::acceptStreams);
        Thread.startVirtualThread(this::echoDatagrams);
    }

    public static void main(String[] arguments) throws IOException {
        String pod = requireNonNullElse(System.getenv("POD_NAME"), "echo");
        Echo echo = new Echo(pod, new InetSocketAddress(8080), new InetSocketAddress(7007));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            LockSupport.parkNanos(DRAIN.toNanos());
            echo.close();
        }));
    }

    private void greet(HttpExchange exchange) throws IOException {
        try (exchange) {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            exchange.getResponseHeaders().set("Content-Type", "text/plain");
            exchange.sendResponseHeaders(200, head ? -1 : greeting.length);
            if (!head) {
                exchange.getResponseBody().write(greeting);
            }
        }
    }

    private void acceptStreams() {
        while (!tcp.isClosed()) {
            streams.acquireUninterruptibly();
            try {
                Socket client = tcp.accept();
                Thread.startVirtualThread(() -> echoStream(client));
            } catch (IOException closedOrReset) {
                streams.release();
            }
        }
    }

    private void echoStream(Socket client) {
        try (client) {
            client.setTcpNoDelay(true);
            client.setSoTimeout(IDLE_MILLIS);
            client.getInputStream().transferTo(client.getOutputStream());
        } catch (IOException gone) {
            // Probes end their connections with a reset.
        } finally {
            streams.release();
        }
    }

    /**
     * Ignores senders on a privileged port or on this port, so that a forged sender cannot start an echo loop. An empty
     * datagram is a one-way sender's, and gets no answer either.
     */
    private void echoDatagrams() {
        byte[] buffer = new byte[512];
        while (!udp.isClosed()) {
            DatagramPacket packet = new DatagramPacket(buffer, buffer.length);
            try {
                udp.receive(packet);
                if (packet.getLength() > 0 && packet.getPort() >= 1024 && packet.getPort() != udp.getLocalPort()) {
                    udp.send(packet);
                }
            } catch (IOException closedOrUnreachable) {
                // The sender notices a lost datagram as a timeout.
            }
        }
    }

    @Override
    public void close() {
        http.stop(0);
        udp.close();
        try {
            tcp.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
