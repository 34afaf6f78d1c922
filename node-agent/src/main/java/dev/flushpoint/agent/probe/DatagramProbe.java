package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** One UDP flow to the echo Service from a fixed port, as a DNS or metrics client keeps. */
final class DatagramProbe implements Probe {
    private final ProbePath path;
    private final Sockets sockets;
    private final SequencedMap<Long, Attempt> unanswered = new LinkedHashMap<>();

    private @Nullable DatagramChannel channel;
    private long sequence;

    DatagramProbe(ProbePath path, Sockets sockets) {
        this.path = path;
        this.sockets = sockets;
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        if (channel == null) {
            channel = DatagramChannel.open(path.protocolFamily());
            channel.configureBlocking(false);
            sockets.on(channel, SelectionKey.OP_READ, this::receive);
        }
        try {
            sockets.connect(channel, path);
            unanswered.put(++sequence, attempt);
            channel.write(ByteBuffer.allocate(Long.BYTES).putLong(0, sequence));
        } catch (IOException e) {
            attempt.end(Outcome.REFUSED);
        }
    }

    private void receive() {
        try {
            ByteBuffer echo = ByteBuffer.allocate(Long.BYTES);
            Attempt attempt =
                    requireNonNull(channel).read(echo) == Long.BYTES ? unanswered.remove(echo.getLong(0)) : null;
            if (attempt != null) {
                attempt.end(Outcome.SUCCESS);
            }
        } catch (IOException icmpError) {
            if (!unanswered.isEmpty()) {
                unanswered.pollLastEntry().getValue().end(Outcome.REFUSED);
            }
        }
    }

    @Override
    public void expire(long activeNanos) {
        unanswered.values().removeIf(attempt -> attempt.outcome != null);
    }

    @Override
    public void close() {
        if (channel != null) {
            sockets.discard(channel);
        }
    }
}
