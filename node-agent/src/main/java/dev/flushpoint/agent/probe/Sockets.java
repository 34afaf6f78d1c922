package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.DatagramChannel;
import java.nio.channels.NetworkChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.PrimitiveIterator;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Opens and closes one loop's sockets, and removes the conntrack entries that they leave. */
final class Sockets implements AutoCloseable {
    private static final int FIRST_PORT = 49_152;
    private static final int PORTS = 16_384;

    private static final int UDP_PORTS = 2_048;

    private final Selector selector = Selector.open();
    private final Conntrack conntrack = new Conntrack();
    /** Deleting waits for the kernel's conntrack lock, which must not hold up the next attempts. */
    private final ExecutorService deletions = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("probe-forget").daemon().factory());

    private final Conntrack deleter = new Conntrack();
    private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
    /** The flow that the host tracks for each open channel that has begun to connect. */
    private final Map<SelectableChannel, Tuple> flows = new HashMap<>();

    private final List<Tuple> finished = new ArrayList<>();

    private int portOffset = new SplittableRandom().nextInt(PORTS);
    private int udpPortOffset;

    /** Must be made on the host's network, whose conntrack table holds the Service's translation. */
    Sockets() throws IOException {}

    /** Handles the channels that are ready. A selector waits in whole milliseconds, so shorter waits park. */
    void await(long nanos) throws IOException {
        if (nanos >= 1_000_000) {
            selector.select(Sockets::handle, nanos / 1_000_000);
        } else {
            LockSupport.parkNanos(Math.min(nanos, 250_000));
            selector.selectNow(Sockets::handle);
        }
    }

    private static void handle(SelectionKey ready) {
        ((Runnable) ready.attachment()).run();
    }

    SocketChannel openTcp(ProbePath path) throws IOException {
        return openTcp(path, OptionalInt.empty());
    }

    /** @param preferred the source port, unless that is in use */
    SocketChannel openTcp(ProbePath path, OptionalInt preferred) throws IOException {
        SocketChannel channel = SocketChannel.open(path.protocolFamily());
        channel.configureBlocking(false);
        // Closing with a reset leaves no TIME_WAIT socket, and no two-minute conntrack entry on the backend's node.
        channel.setOption(StandardSocketOptions.SO_LINGER, 0);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        // Otherwise ports are used in sequence, since a random one could still have the last attempt's conntrack entry.
        PrimitiveIterator.OfInt first = preferred.stream().iterator();
        return bind(
                channel,
                PORTS,
                () -> first.hasNext() ? first.nextInt() : FIRST_PORT + Math.floorMod(portOffset++, PORTS));
    }

    /**
     * Nothing ends a UDP flow's conntrack entry on the backend's node for half a minute. Using few ports in turn bounds
     * those entries, however short the interval.
     */
    DatagramChannel openUdp(ProbePath path) throws IOException {
        return bind(
                DatagramChannel.open(path.protocolFamily()),
                UDP_PORTS,
                () -> FIRST_PORT + Math.floorMod(udpPortOffset++, UDP_PORTS));
    }

    private static <C extends NetworkChannel> C bind(C channel, int ports, IntSupplier next) throws IOException {
        for (int tries = 0; tries < ports; tries++) {
            try {
                channel.bind(new InetSocketAddress(next.getAsInt()));
                return channel;
            } catch (BindException taken) {
                // The port is in use, so try the next.
            }
        }
        channel.close();
        throw new BindException("no source port is free: raise spec.probes.interval");
    }

    /** Starts to connect at the first call, and returns whether the connection is made. It does not wait. */
    boolean connect(SocketChannel channel, ProbePath path) throws IOException {
        if (!flows.containsKey(channel)) {
            InetSocketAddress target = path.next();
            InetSocketAddress source = new InetSocketAddress(
                    sourceFor(target, path), channel.socket().getLocalPort());
            channel.connect(target);
            flows.put(channel, new Tuple(Tuple.TCP, source, target));
        }
        return channel.finishConnect();
    }

    /** Does nothing if the channel is connected. */
    void connect(DatagramChannel channel, ProbePath path) throws IOException {
        if (!flows.containsKey(channel)) {
            InetSocketAddress target = path.next();
            channel.connect(target);
            flows.put(channel, new Tuple(Tuple.UDP, (InetSocketAddress) channel.getLocalAddress(), target));
        }
    }

    Tuple flow(SelectableChannel connected) {
        return requireNonNull(flows.get(connected));
    }

    /** Finds the source address before TCP connects. A UDP connect does the same route lookup, and sends nothing. */
    private static InetAddress sourceFor(InetSocketAddress target, ProbePath path) throws IOException {
        try (DatagramChannel route = DatagramChannel.open(path.protocolFamily())) {
            return route.connect(target).socket().getLocalAddress();
        }
    }

    void on(SelectableChannel channel, int operations, Runnable ready) throws IOException {
        channel.register(selector, operations, ready);
    }

    /** The backend that the host sent this flow on to. If there is none, whoever answered is not the Service. */
    Optional<InetSocketAddress> backend(Tuple flow) {
        return backend(conntrack, flow);
    }

    static Optional<InetSocketAddress> backend(Conntrack table, Tuple flow) {
        return table.find(flow)
                .filter(ConntrackEntry::translated)
                .map(tracked -> tracked.reply().source());
    }

    void discard(SelectableChannel channel) {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        forget(flows.remove(channel));
    }

    /** Has the entry of a closed socket deleted. */
    void forget(@Nullable Tuple flow) {
        if (flow != null) {
            finished.add(flow);
        }
    }

    /**
     * Deletes finished attempts' entries, so that the probes neither fill the table nor meet an untranslated entry when
     * a port comes round again. It runs after a select, which is when a closed channel sends its reset.
     */
    void forgetFinished() throws IOException {
        if (!finished.isEmpty()) {
            List<Tuple> closed = List.copyOf(finished);
            finished.clear();
            selector.selectNow(Sockets::handle);
            deletions.execute(() -> delete(closed));
        }
        RuntimeException cause = failure.get();
        if (cause != null) {
            throw new IOException("could not delete a probe's conntrack entry: " + cause.getMessage(), cause);
        }
    }

    private void delete(List<Tuple> closed) {
        try {
            closed.forEach(deleter::delete);
        } catch (RuntimeException e) {
            failure.set(e);
        }
    }

    @Override
    public void close() throws IOException {
        try (conntrack;
                deleter;
                deletions) {
            selector.close();
            finished.forEach(conntrack::delete);
        }
    }
}
