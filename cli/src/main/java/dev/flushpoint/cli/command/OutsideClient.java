package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.HttpGet;
import dev.flushpoint.diagnosis.request.Target;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.channels.DatagramChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Sends a target's requests from the plugin's own machine, each on a new connection. Without a path it only connects.
 */
final class OutsideClient implements AutoCloseable {
    private static final int REQUESTS = 24;
    private static final Duration INTERVAL = Duration.ofMillis(10);
    private static final int MOST_REPEATED = 300;
    private static final Duration REPEAT_INTERVAL = Duration.ofMillis(60);

    private final List<InetSocketAddress> addresses;
    private final @Nullable HttpGet get;
    private volatile boolean closed;

    /** @param trust null to leave the certificate unchecked */
    OutsideClient(Target target, List<String> addresses, @Nullable X509TrustManager trust) {
        this.addresses = addresses.stream()
                .map(address -> new InetSocketAddress(InetAddress.ofLiteral(address), portOf(target)))
                .toList();
        String path = target.path();
        get = path == null ? null : new HttpGet(target.authority(), path, target.tls(), trust);
    }

    static int portOf(Target target) {
        return requireNonNullElse(target.portNumber(), 80);
    }

    /** If the requests may have been lost, more follow until this is closed, for the agents to trace. */
    OutsideView send() {
        List<Requests> sent = Requests.joined(
                start(REQUESTS, INTERVAL).stream().map(CompletableFuture::join).toList());
        if (sent.stream().anyMatch(each -> each.mayBeLost() && each.ending() != Requests.Ending.Unreachable)) {
            Thread.startVirtualThread(() -> start(MOST_REPEATED, REPEAT_INTERVAL));
        }
        return new OutsideView(
                addresses.stream()
                        .map(address -> address.getAddress().getHostAddress())
                        .toList(),
                addresses.stream()
                        .flatMap(address -> sourceFor(address).stream())
                        .findFirst()
                        .orElse(null),
                sent);
    }

    private List<CompletableFuture<Requests>> start(int count, Duration interval) {
        List<CompletableFuture<Requests>> started = new ArrayList<>();
        for (int i = 0; i < count && !closed && !addresses.isEmpty(); i++) {
            InetSocketAddress address = addresses.get(i % addresses.size());
            started.add(CompletableFuture.supplyAsync(
                    () -> sendOne(address)
                            .address(Addresses.withPort(address.getAddress().getHostAddress(), address.getPort()))
                            .build(),
                    Thread::startVirtualThread));
            LockSupport.parkNanos(interval.toNanos());
        }
        return started;
    }

    private RequestsBuilder sendOne(InetSocketAddress address) {
        RequestsBuilder bare = RequestsBuilder.builder().count(1);
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.connect(address, (int) HttpGet.CONNECT_TIMEOUT.toMillis());
            if (get == null) {
                return bare.ending(Requests.Ending.Connected);
            }
            RequestsBuilder result = get.send(socket);
            return get.trust() == null ? result.certificate(null) : result;
        } catch (IOException e) {
            return bare.ending(sourceFor(address).isEmpty() ? Requests.Ending.Unreachable : HttpGet.notConnected(e));
        } finally {
            HttpGet.abort(socket);
        }
    }

    /** A UDP socket's connect looks the route up, and sends nothing. */
    private static Optional<String> sourceFor(InetSocketAddress address) {
        try (DatagramChannel route = DatagramChannel.open()) {
            return Optional.of(route.connect(address)
                    .socket()
                    .getLocalAddress()
                    .getHostAddress()
                    .replaceFirst("%.*", ""));
        } catch (IOException | UnsupportedAddressTypeException noRoute) {
            return Optional.empty();
        }
    }

    @Override
    public void close() {
        closed = true;
    }
}
