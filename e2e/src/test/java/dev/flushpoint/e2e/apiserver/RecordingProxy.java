package dev.flushpoint.e2e.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Base64;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** An HTTP and SOCKS5 proxy on loopback. It records what it is asked for, and always connects to the one server. */
final class RecordingProxy implements AutoCloseable {
    private static final byte SOCKS = 5;
    private static final byte WITH_PASSWORD = 2;

    private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    private final Set<String> tunnels = ConcurrentHashMap.newKeySet();

    private interface Work {
        void run() throws IOException;
    }

    RecordingProxy(InetSocketAddress server) throws IOException {
        inBackground(() -> {
            while (true) {
                Socket client = listener.accept();
                inBackground(() -> serve(client, server));
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    /** The tunnels since the last call, each as "PROTOCOL [USER:PASSWORD@]HOST:PORT". */
    Set<String> take() {
        Set<String> taken = Set.copyOf(tunnels);
        tunnels.clear();
        return taken;
    }

    private static void inBackground(Work work) {
        Thread.startVirtualThread(() -> {
            try {
                work.run();
            } catch (IOException closed) {
                // A closed socket is how each of these ends.
            }
        });
    }

    private void serve(Socket client, InetSocketAddress server) throws IOException {
        try (client;
                Socket upstream = new Socket(server.getAddress(), server.getPort())) {
            DataInputStream in = new DataInputStream(client.getInputStream());
            OutputStream out = client.getOutputStream();
            tunnels.add(in.readByte() == SOCKS ? socks(in, out) : connect(in, out));
            inBackground(() -> upstream.getInputStream().transferTo(out));
            in.transferTo(upstream.getOutputStream());
        }
    }

    private static String connect(DataInputStream in, OutputStream out) throws IOException {
        String head = "";
        while (!head.endsWith("\r\n\r\n")) {
            head += (char) in.readByte();
        }
        String login = head.lines()
                .filter(line -> line.startsWith("Proxy-Authorization: Basic "))
                .map(line -> new String(Base64.getDecoder().decode(line.split(" ")[2]), UTF_8) + "@")
                .findFirst()
                .orElse("");
        out.write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
        return "http " + login + head.split(" ")[1];
    }

    /** Asks for a password, and expects a host's name, which a client must not look up itself. */
    private static String socks(DataInputStream in, OutputStream out) throws IOException {
        text(in);
        out.write(new byte[] {SOCKS, WITH_PASSWORD});
        in.skipNBytes(1);
        String login = text(in) + ":" + text(in) + "@";
        out.write(new byte[] {1, 0});
        in.skipNBytes(4);
        String target = text(in) + ":" + in.readUnsignedShort();
        out.write(new byte[] {SOCKS, 0, 0, 1, 0, 0, 0, 0, 0, 0});
        return "socks5 " + login + target;
    }

    private static String text(DataInputStream in) throws IOException {
        return new String(in.readNBytes(in.readUnsignedByte()), UTF_8);
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
