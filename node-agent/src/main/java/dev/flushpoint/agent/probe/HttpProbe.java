package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import dev.flushpoint.dataplane.packet.SourcePorts;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Sends an {@link HttpFlow}. The loop's thread connects, and a thread of its own then waits for each answer. */
final class HttpProbe extends ExchangeProbe {
    /**
     * A thread inherits its parent's network namespace, and the loop's may be in a pod's. This one starts on the
     * host's.
     */
    private static final ThreadPoolExecutor ON_HOST = onHost();

    private final HttpFlow flow;
    private final ProbePath path;
    private final Sockets sockets;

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
        OptionalInt port = SourcePorts.random(flow.to() == PodProbe.Destination.Backend);
        new Request(attempt, sockets.openTcp(path, port)).poll(0);
    }

    private final class Request extends Exchange {
        private final SocketChannel channel;
        private @Nullable CompletableFuture<RequestsBuilder> answer;

        Request(Attempt attempt, SocketChannel channel) {
            super(attempt);
            this.channel = channel;
        }

        @Override
        void poll(long age) {
            if (answer != null) {
                if (answer.isDone()) {
                    report(answer.join());
                } else if (age >= HttpFlow.TIMEOUT.toNanos()) {
                    report(Ending.TimedOut);
                }
                return;
            }
            try {
                if (sockets.connect(channel, path)) {
                    send();
                } else if (age >= HttpGet.CONNECT_TIMEOUT.toNanos()) {
                    report(Ending.ConnectTimedOut);
                }
            } catch (IOException e) {
                report(HttpGet.notConnected(e));
            }
        }

        private void send() throws IOException {
            attempt.backend = sockets.backend(sockets.flow(channel)).orElse(null);
            if (attempt.backend != null && !flow.mayReach().test(attempt.backend)) {
                report(Ending.Withheld);
                return;
            }
            channel.configureBlocking(true);
            answer = CompletableFuture.supplyAsync(
                    () -> flow.get().send(channel.socket()),
                    task -> ON_HOST.execute(() -> Thread.startVirtualThread(task)));
        }

        private void report(Ending ending) {
            report(RequestsBuilder.builder().count(1).ending(ending));
        }

        private void report(RequestsBuilder result) {
            String backend = attempt.backend()
                    .filter(flow.mayReach())
                    .map(Frontend::format)
                    .orElse(null);
            attempt.request = result.from(flow.from())
                    .to(flow.to())
                    .address(Frontend.format(flow.address()))
                    .backend(backend)
                    .build();
            end(attempt.request.failed() ? Outcome.HTTP_ERROR : Outcome.SUCCESS);
        }

        @Override
        void closeSocket() {
            sockets.discard(channel);
        }
    }
}
