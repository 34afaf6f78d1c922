package dev.flushpoint.agent.probe;

import dev.flushpoint.api.ProbeResult;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.time.Duration;

/**
 * A new UDP flow for each attempt, with one datagram. Where the backends never answer, an attempt succeeds if it was
 * sent on to a backend and no ICMP error came back.
 */
final class NewDatagramProbe extends ExchangeProbe {
    private final ProbePath path;
    private final Sockets sockets;
    private final long patience;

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
        new Datagram(attempt, sockets.openUdp(path)).send();
    }

    private final class Datagram extends Exchange {
        private final DatagramChannel channel;
        private boolean reachesBackend;

        Datagram(Attempt attempt, DatagramChannel channel) {
            super(attempt);
            this.channel = channel;
        }

        void send() {
            try {
                sockets.connect(channel, path);
                channel.configureBlocking(false);
                channel.write(ByteBuffer.wrap(ProbePath.udpRequest()));
                reachesBackend = !path.translatedHere()
                        || sockets.backend(sockets.flow(channel)).isPresent();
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

        @Override
        void poll(long age) {
            if (age >= patience) {
                end(oneWay() && reachesBackend ? Outcome.SUCCESS : Outcome.TIMEOUT);
            }
        }

        @Override
        void closeSocket() {
            sockets.discard(channel);
        }
    }
}
