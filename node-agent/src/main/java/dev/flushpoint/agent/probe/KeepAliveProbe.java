package dev.flushpoint.agent.probe;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * HEAD requests over a pool of kept-alive connections, as a proxy in front of the Service makes them. A connection that
 * the server closes while it is idle costs no request.
 */
final class KeepAliveProbe implements Probe {
    /** Enough connections to reach each of a few backends. */
    private static final int POOL = 16;

    private static final int LONGEST_HEAD = 16_384;

    private final ProbePath path;
    private final Sockets sockets;
    private final long timeout;
    private final String httpPath;
    private final Deque<Connection> pool = new ArrayDeque<>();

    KeepAliveProbe(ProbePath path, Sockets sockets, Duration timeout, String httpPath) {
        this.path = path;
        this.sockets = sockets;
        this.timeout = timeout.toNanos();
        this.httpPath = httpPath;
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        Connection connection = pool.size() < POOL
                ? null
                : pool.stream().filter(each -> each.attempt == null).findFirst().orElse(null);
        connection = connection != null ? connection : new Connection(sockets.openTcp(path));
        pool.remove(connection);
        pool.add(connection);
        connection.attempt = attempt;
        connection.sent = false;
        connection.advance();
    }

    @Override
    public void expire(long activeNanos) {
        pool.stream()
                .filter(each -> each.attempt != null && activeNanos - each.attempt.startActiveNanos >= timeout)
                .toList()
                .forEach(each -> each.drop(Outcome.TIMEOUT));
    }

    @Override
    public void close() {
        List.copyOf(pool).forEach(each -> each.drop(Outcome.TIMEOUT));
    }

    private final class Connection {
        private final SocketChannel channel;
        private final ByteBuffer head = ByteBuffer.allocate(LONGEST_HEAD);
        private @Nullable Attempt attempt;
        private boolean connected;
        private boolean sent;

        Connection(SocketChannel channel) {
            this.channel = channel;
        }

        void advance() {
            try {
                connected = sockets.connect(channel, path);
                sockets.on(channel, connected ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT, this::advance);
                if (connected && !sent) {
                    sent = true;
                    String request = ConnectProbe.request("HEAD", httpPath, sockets.flow(channel));
                    channel.write(StandardCharsets.US_ASCII.encode(request));
                } else if (connected) {
                    read();
                }
            } catch (IOException e) {
                drop(connected ? Outcome.RESET : Outcome.REFUSED);
            }
        }

        /** A server that rejects HEAD has still answered, so 4xx and 501 count as success. */
        private void read() throws IOException {
            if (channel.read(head) < 0 || attempt == null || !head.hasRemaining()) {
                drop(Outcome.RESET);
                return;
            }
            String text = new String(head.array(), 0, head.position(), StandardCharsets.ISO_8859_1);
            if (text.contains("\r\n\r\n")) {
                attempt.end(
                        !text.startsWith("HTTP/1.")
                                ? Outcome.WRONG_RESPONDER
                                : text.matches("(?s)\\S+ 50[^1].*") ? Outcome.HTTP_ERROR : Outcome.SUCCESS);
                attempt = null;
                head.clear();
                if (text.toLowerCase(Locale.ROOT).contains("\r\nconnection: close")) {
                    drop(Outcome.SUCCESS);
                }
            }
        }

        void drop(Outcome outcome) {
            if (attempt != null) {
                attempt.end(outcome);
            }
            pool.remove(this);
            sockets.discard(channel);
        }
    }
}
