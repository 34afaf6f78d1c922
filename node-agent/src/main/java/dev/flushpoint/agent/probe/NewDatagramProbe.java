package dev.flushpoint.agent.probe;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.dataplane.conntrack.Tuple;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A new UDP flow for each attempt, with one datagram. Where the backends never answer, an attempt succeeds if it was
 * sent on to a backend and no ICMP error came back.
 */
final class NewDatagramProbe implements Probe {
    private final ProbePath path;
    private final Sockets sockets;
    private final long patience;
    private final Set<Exchange> open = new LinkedHashSet<>();

    NewDatagramProbe(ProbePath path, Sockets sockets, Duration timeout) {
        this.path = path;
        this.sockets = sockets;
        // Silence must count as success before the loop counts it as a timeout.
        patience = timeout.toNanos() / (oneWay() ? 2 : 1);
    }

    private boolean oneWay() {
        return path.flow() == ProbeResult.Flow.OneWayUDP;
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        Exchange exchange = new Exchange(attempt, sockets.openUdp(path));
        open.add(exchange);
        exchange.send();
    }

    @Override
    public void expire(long activeNanos) {
        open.stream()
                .filter(exchange -> activeNanos - exchange.attempt.startActiveNanos >= patience)
                .toList()
                .forEach(exchange ->
                        exchange.end(oneWay() && exchange.reachesBackend ? Outcome.SUCCESS : Outcome.TIMEOUT));
    }

    @Override
    public void close() {
        List.copyOf(open).forEach(exchange -> exchange.end(Outcome.TIMEOUT));
    }

    private final class Exchange {
        private final Attempt attempt;
        private final DatagramChannel channel;
        private boolean reachesBackend;

        Exchange(Attempt attempt, DatagramChannel channel) {
            this.attempt = attempt;
            this.channel = channel;
        }

        void send() {
            try {
                sockets.connect(channel, path);
channel.configureBlocking(false);
                channel.write(ByteBuffer.wrap(ProbePath.udpRequest()));
                reachesBackend = !path.translatedHere() || sockets.backend(sockets.flow(channel)).isPresent();
                sockets.on(channel, SelectionKey.OP_READ, this::receive);
            } catch (IOException e) {
                end(Outcome.REFUSED);
            }
        }

        private void receive() {
            try {
                channel.read(ByteBuffer.allocate(1));
                end(reachesBackend ? Outcome.SUCCESS : Outcome.WRONG_RESPONDER);
            } catch (IOException icmpError) {
                end(Outcome.REFUSED);
            }
        }

        void end(Outcome outcome) {
            attempt.end(outcome);
            open.remove(this);
            sockets.discard(channel);
        }
    }
}
