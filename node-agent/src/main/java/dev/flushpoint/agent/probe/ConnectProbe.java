package dev.flushpoint.agent.probe;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A new connection for each attempt, with an optional GET. It follows no redirect and reads only the status. */
final class ConnectProbe extends ExchangeProbe {
    /** The kernel resends a SYN after 1s, which could let an attempt that began in the outage succeed. */
    private static final long ONE_SYN_NANOS = Duration.ofMillis(950).toNanos();

    /** A pause of the whole machine delays the answer too, so an attempt is given this long while the agent runs. */
    private static final long LEAST_WAIT_NANOS = Duration.ofMillis(100).toNanos();

    private static final long SECOND_SYN_NANOS = Duration.ofSeconds(1).toNanos();

    private static final String STATUS_FORM = "HTTP/1.1 200";

    private final ProbePath path;
    private final Sockets sockets;
    private final long timeout;
    private final @Nullable String httpPath;

    ConnectProbe(ProbePath path, Sockets sockets, Duration timeout, @Nullable String httpPath) {
        this.path = path;
        this.sockets = sockets;
        this.timeout = timeout.toNanos();
        this.httpPath = httpPath;
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        new Connection(attempt, sockets.openTcp(path)).advance();
    }

    static String request(String method, String httpPath, Tuple flow) {
        return "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: flushpoint\r\n\r\n"
                .formatted(method, httpPath, Frontend.format(flow.destination()));
    }

    static Outcome judge(String statusLine) {
        if (!statusLine.matches("HTTP/1\\.[01] \\d{3}")) {
            return Outcome.WRONG_RESPONDER;
        }
        return statusLine.matches(".* [23]..") ? Outcome.SUCCESS : Outcome.HTTP_ERROR;
    }

    private final class Connection extends Exchange {
        private final SocketChannel channel;
        private final ByteBuffer status = ByteBuffer.allocate(STATUS_FORM.length());
        private boolean connected;
        private long connectedAt;
        private boolean greeted;

        Connection(Attempt attempt, SocketChannel channel) {
            super(attempt);
            this.channel = channel;
        }

        void advance() {
            try {
                if (greeted) {
                    read();
                } else if (connected) {
                    greeted = true;
                    greet(sockets.flow(channel));
                } else if (sockets.connect(channel, path)) {
                    // The conntrack lookup can block during a table flush, so defer it until every path has started.
                    connected = true;
                    connectedAt = System.nanoTime();
                    sockets.on(channel, 0, this::advance);
                } else {
                    sockets.on(channel, SelectionKey.OP_CONNECT, this::advance);
                }
            } catch (IOException e) {
                end(connected ? Outcome.RESET : Outcome.REFUSED);
            }
        }

        @Override
        void poll(long age) {
            if (connected && !greeted) {
                advance();
            } else if (age >= timeout) {
                end(Outcome.TIMEOUT);
            } else if (!connected
                    && age >= LEAST_WAIT_NANOS
                    && System.nanoTime() - attempt.startNanos >= ONE_SYN_NANOS) {
                // The kernel's timer runs on while the agent is paused, so this limit is in real time.
                endUnlessConnected();
            }
        }

        private void endUnlessConnected() {
            advance();
            if (!connected && attempt.outcome == null) {
                end(Outcome.TIMEOUT);
            }
        }

        private void greet(Tuple made) throws IOException {
            if (connectedAt - attempt.startNanos >= SECOND_SYN_NANOS) {
                end(Outcome.UNOBSERVED);
            } else if (path.translatedHere() && sockets.backend(made).isEmpty()) {
                end(Outcome.WRONG_RESPONDER);
            } else if (httpPath == null) {
                attempt.end(Outcome.SUCCESS, connectedAt);
                end(Outcome.SUCCESS);
            } else {
                channel.write(US_ASCII.encode(request("GET", httpPath, made)));
                sockets.on(channel, SelectionKey.OP_READ, this::advance);
            }
        }

        private void read() throws IOException {
            if (channel.read(status) < 0) {
                end(Outcome.RESET);
            } else if (!status.hasRemaining()) {
                end(judge(US_ASCII.decode(status.flip()).toString()));
            }
        }

        @Override
        void closeSocket() {
            sockets.discard(channel);
        }
    }
}
