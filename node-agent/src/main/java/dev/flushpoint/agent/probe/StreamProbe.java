package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** One held connection to the echo Service. An attempt is one byte echoed. A broken connection is reopened. */
final class StreamProbe implements Probe {
    private final ProbePath path;
    private final Sockets sockets;
    private final long timeout;
    /** Attempts whose byte has not come back, including those that have timed out while TCP keeps trying. */
    private final Deque<Attempt> unanswered = new ArrayDeque<>();

    private @Nullable SocketChannel channel;
    private int unsent;

    StreamProbe(ProbePath path, Sockets sockets, Duration timeout) {
        this.path = path;
        this.sockets = sockets;
        this.timeout = timeout.toNanos();
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        unanswered.add(attempt);
        unsent++;
        if (channel == null) {
            channel = sockets.openTcp(path);
        }
        advance();
    }

    private void advance() {
        SocketChannel held = requireNonNull(channel);
        boolean connected = held.isConnected();
        try {
            connected = sockets.connect(held, path);
            sockets.on(held, connected ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT, this::advance);
            if (connected) {
                unsent -= held.write(ByteBuffer.allocate(unsent));
                receive(held.read(ByteBuffer.allocate(512)));
            }
        } catch (IOException e) {
            drop(connected ? Outcome.RESET : Outcome.REFUSED);
        }
    }

    private void receive(int bytes) {
        if (bytes < 0 || bytes > unanswered.size()) {
            drop(bytes < 0 ? Outcome.RESET : Outcome.WRONG_RESPONDER);
            return;
        }
        for (int i = 0; i < bytes; i++) {
            unanswered.remove().end(Outcome.SUCCESS);
        }
    }

    @Override
    public void expire(long activeNanos) {
        Attempt oldest = unanswered.peek();
        if (oldest != null
                && channel != null
                && !channel.isConnected()
                && activeNanos - oldest.startActiveNanos >= timeout) {
            drop(Outcome.TIMEOUT);
        }
    }

    private void drop(Outcome outcome) {
        unanswered.forEach(attempt -> attempt.end(outcome));
        unanswered.clear();
        unsent = 0;
        if (channel != null) {
            sockets.discard(channel);
        }
        channel = null;
    }

    @Override
    public void close() {
        drop(Outcome.TIMEOUT);
    }
}
