package dev.flushpoint.e2e.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;

/** A server that pauses, for a pod's network. It uses only the JDK, and ends after ten minutes. */
public final class BusyServer {
    private BusyServer() {}

    /** Listens on port 8081 with a backlog of 20, and accepts nothing for 1.5 s in every 3. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (ServerSocket server = new ServerSocket(8081, 20)) {
            server.setSoTimeout(50);
            System.out.println("listening");
            for (long end = System.currentTimeMillis() + 600_000; System.currentTimeMillis() < end; ) {
                if (System.currentTimeMillis() % 3_000 < 1_500) {
                    Thread.sleep(20);
                    continue;
                }
                try (Socket accepted = server.accept()) {
                    accepted.getOutputStream().write("HTTP/1.0 200 OK\r\n\r\n".getBytes(UTF_8));
                    accepted.shutdownOutput();
                } catch (IOException none) {
                    // No client was waiting, or it has left.
                }
            }
        }
    }
}
