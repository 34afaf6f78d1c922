package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.SourcePorts;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Sends an {@link HttpFlow}. The loop's thread connects, and a thread of its own then waits for each answer. */
final class HttpProbe implements Probe {
    /**
     * A thread inherits its parent's network namespace, and the loop's may be in a pod's. This one starts on the
     * host's.
     */
    private static final ThreadPoolExecutor ON_HOST = onHost();

    private final HttpFlow flow;
    private final ProbePath path;
    private final Sockets sockets;
    private final Set<Exchange> open = new LinkedHashSet<>();

    HttpProbe(HttpFlow flow, Sockets sockets) {
        this.flow = flow;
        this.sockets = sockets;
        path = ProbePath.direct(flow.address());
    }

    private static ThreadPoolExecutor onHost() {
        ThreadPoolExecutor starter = new ThreadPoolExecutor(
                1,
                1,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform().name("requests").daemon().factory());
        starter.prestartCoreThread();
        return starter;
    }

    @Override
    public void start(Attempt attempt) throws IOException {
        Exchange exchange = new Exchange(
                attempt, sockets.openTcp(path, SourcePorts.random(flow.to() == PodProbe.Destination.Backend)));
        open.add(exchange);
        exchange.advance(0);
    }

    @Override
    public void expire(long activeNanos) {
        List.copyOf(open).forEach(exchange -> exchange.advance(activeNanos - exchange.attempt.startActiveNanos));
    }

    @Override
    public void close() {
        List.copyOf(open).forEach(exchange -> exchange.end(Ending.TimedOut));
    }

    private final class Exchange {
        private final Attempt attempt;
        private final SocketChannel channel;
        private @Nullable CompletableFuture<RequestsBuilder> answer;

        Exchange(Attempt attempt, SocketChannel channel) {
            this.attempt = attempt;
            this.channel = channel;
        }

        void advance(long age) {
            if (answer != null) {
                if (answer.isDone()) {
                    end(answer.join());
                } else if (age >= HttpFlow.TIMEOUT.toNanos()) {
                    end(Ending.TimedOut);
                }
                return;
            }
            try {
                if (sockets.connect(channel, path)) {
                    send();
                } else if (age >= HttpGet.CONNECT_TIMEOUT.toNanos()) {
                    end(Ending.ConnectTimedOut);
                }
            } catch (IOException e) {
                end(HttpGet.notConnected(e));
            }
        }

        private void send() throws IOException {
            attempt.backend = sockets.backend(sockets.flow(channel)).orElse(null);
            if (attempt.backend != null && !flow.mayReach().test(attempt.backend)) {
                end(Ending.Withheld);
                return;
            }
            channel.configureBlocking(true);
            answer = CompletableFuture.supplyAsync(
                    () -> flow.get().send(channel.socket()),
                    task -> ON_HOST.execute(() -> Thread.startVirtualThread(task)));
        }

        void end(Ending ending) {
            end(RequestsBuilder.builder().count(1).ending(ending));
        }

        private void end(RequestsBuilder result) {
            String backend = attempt.backend()
                    .filter(flow.mayReach())
                    .map(Frontend::format)
                    .orElse(null);
            attempt.request = result.from(flow.from())
                    .to(flow.to())
                    .address(Frontend.format(flow.address()))
                    .backend(backend)
                    .build();
            attempt.end(attempt.request.failed() ? Outcome.HTTP_ERROR : Outcome.SUCCESS);
            open.remove(this);
            sockets.discard(channel);
        }
    }
}
