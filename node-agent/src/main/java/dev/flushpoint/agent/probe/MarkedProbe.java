package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.packet.TcpConnection;
import dev.flushpoint.dataplane.packet.TcpConnection.Delivery;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sends a {@link MarkedFlow}. A selector cannot wait for its sockets, so they are polled. */
final class MarkedProbe extends ExchangeProbe {
    /** A transfer waits for the handshake, a small segment and two full-size ones. */
    private static final int MOST_WAITS = 4;

    private final MarkedFlow.InTurn flows;
    private final Sockets sockets;
    private final Duration timeout;
    private final boolean onHost;
    private final Set<InetAddress> nodeAddresses = Interfaces.addresses();

    private @Nullable Conntrack inPod;

    MarkedProbe(MarkedFlow.InTurn flows, Sockets sockets, Duration timeout, boolean onHost) {
        this.flows = flows;
        this.sockets = sockets;
        this.timeout = timeout;
        this.onHost = onHost;
    }

    /** The probe times each wait itself, so the loop's own limit lies beyond them all. */
    @Override
    public int timeoutsAllowed() {
        return MOST_WAITS + 1;
    }

    @Override
    public void start(Attempt attempt) {
        if (inPod == null && !onHost) {
            inPod = new Conntrack();
        }
        new MarkedExchange(attempt).send();
    }

    @Override
    public void close() {
        super.close();
        if (inPod != null) {
            inPod.close();
        }
    }

    /** An answer counts only if conntrack shows that it came from one of the Service's backends. */
    private Outcome judge(ProbeTarget target, Tuple tuple, @Nullable InetSocketAddress backend) {
        if (backend == null || target.backends().contains(backend)) {
            return Outcome.SUCCESS;
        }
        InetAddress responder = backend.getAddress();
        if (responder.isLoopbackAddress()
                || responder.equals(tuple.source().getAddress())
                || nodeAddresses.contains(responder)) {
            return Outcome.INTERCEPTED;
        }
        // A pod's name server can be another Service than the cluster DNS, and its backends are then not known.
        boolean unknown =
                target.to() == PodProbe.Destination.DNS && target.backends().isEmpty();
        return unknown ? Outcome.SUCCESS : Outcome.WRONG_RESPONDER;
    }

    private final class MarkedExchange extends Exchange {
        private final MarkedFlow flow;
        private final ProbeTarget target;
        /** For each test segment that is still to be answered, whether it has the full size. */
        private final Deque<Boolean> segments;

        private @Nullable TcpConnection connection;
        private @Nullable NativeSocket query;
        private @Nullable Tuple tuple;
        private boolean connected;
        private long sentAt;

        private boolean idling;

        MarkedExchange(Attempt attempt) {
            super(attempt);
            flow = flows.of(attempt);
            target = flow.target();
            segments = new ArrayDeque<>(
                    switch (flow.kind()) {
                        case HANDSHAKE, HANDSHAKE_IF_TRANSLATED -> List.<Boolean>of();
                        case SMALL_SEGMENT -> List.of(false);
                        case FULL_SEGMENT -> List.of(true);
                        case IDLE -> List.of(false, false, false);
                        // If the first full one is too big for a router, its ICMP error makes the second smaller.
                        case TRANSFER -> List.of(false, true, true);
                    });
        }

        void send() {
            int number = attempt.number % Marker.FLOWS;
            InetSocketAddress address = target.address();
            try {
                if (target.tcp()) {
                    connection = new TcpConnection(address, flow.marker().sequence(number));
                    tuple = connection.start(segments.isEmpty(), target.to() == PodProbe.Destination.Backend);
                } else {
                    query = new NativeSocket(IpFamily.of(address.getAddress()), NativeSocket.Type.UDP);
                    query.connect(address);
                    tuple = new Tuple(Tuple.UDP, query.localAddress(), address);
                    query.send(flow.marker().query(number, flow.domain()));
                }
                attempt.sourcePort = tuple.source().getPort();
                sentAt = System.nanoTime();
            } catch (SystemException notSent) {
                attempt.error = notSent.getMessage();
                attempt.errno = notSent.errno();
                end(Outcome.UNREACHABLE);
            }
        }

        @Override
        void poll(long age) {
            // The time is read first, so that an answer that came during a pause of the agent is seen.
            boolean late = System.nanoTime() - sentAt
                    >= (flow.kind() == MarkedFlow.Kind.IDLE && !idling ? Schedule.TIMEOUT : timeout).toNanos();
            if (idling) {
                if (late) {
                    endIdling(requireNonNull(connection));
                }
            } else if (connected) {
                awaitSegment(requireNonNull(connection), late);
            } else {
                awaitAnswer(requireNonNull(tuple), late);
            }
        }

        private void awaitAnswer(Tuple sent, boolean late) {
            boolean answered;
            try {
                answered = connection != null
                        ? connection.connected()
                        : requireNonNull(query).receive(1, Duration.ZERO).isPresent();
            } catch (SystemException e) {
                attempt.backend = sockets.backend(sent).orElse(null);
                attempt.error = e.getMessage();
                end(e.errno() == SystemException.ECONNREFUSED ? Outcome.REFUSED : Outcome.UNREACHABLE);
                return;
            }
            boolean hopeless = flow.kind() == MarkedFlow.Kind.HANDSHAKE_IF_TRANSLATED
                    && sockets.backend(sent).isEmpty();
            if (!answered && !late && !hopeless) {
                return;
            }
            // A sidecar translates in the pod, before the node does.
            attempt.backend = Optional.ofNullable(inPod)
                    .flatMap(table -> Sockets.backend(table, sent))
                    .or(() -> sockets.backend(sent))
                    .orElse(null);
            Outcome outcome = answered ? judge(target, sent, attempt.backend) : Outcome.TIMEOUT;
            if (outcome == Outcome.SUCCESS && connection != null && !segments.isEmpty()) {
                connected = true;
                idling = flow.kind() == MarkedFlow.Kind.IDLE;
                if (!idling) {
                    sendSegment(connection);
                }
            } else {
                end(outcome);
            }
        }

        private void endIdling(TcpConnection on) {
            idling = false;
            if (on.established()) {
                sendSegment(on);
            } else {
                end(Outcome.SUCCESS);
            }
        }

        /** A path that has forgotten the connection drops its segments, or takes them to a host that resets it. */
        private void settleIdle(TcpConnection on, Delivery delivery) {
            segments.removeFirst();
            if (delivery == Delivery.LOST && !segments.isEmpty()) {
                sendSegment(on);
                return;
            }
            attempt.bothWays = false;
            end(delivery == Delivery.LOST || on.wasReset() ? Outcome.DATA_LOST : Outcome.SUCCESS);
        }

        private void sendSegment(TcpConnection on) {
            sentAt = System.nanoTime();
            try {
                on.send(segments.getFirst());
            } catch (SystemException droppedInPod) {
                settle(on, Delivery.LOST);
            }
        }

        private void awaitSegment(TcpConnection on, boolean late) {
            Delivery delivery = on.delivery();
            if (late || !lost(delivery)) {
                settle(on, delivery);
            }
        }

        private boolean lost(Delivery delivery) {
            return delivery == Delivery.LOST || (flow.echoed() && delivery == Delivery.ACKNOWLEDGED);
        }

        private void settle(TcpConnection on, Delivery delivery) {
            if (flow.kind() == MarkedFlow.Kind.IDLE) {
                settleIdle(on, delivery);
                return;
            }
            boolean fullSize = segments.removeFirst();
            boolean lost = lost(delivery);
            attempt.fullSize = fullSize && delivery != Delivery.CLOSED ? on.fullSize() : null;
            attempt.bothWays = delivery == Delivery.CLOSED ? null : flow.echoed();
            // A small segment that arrived is followed by a full one, and a full one that was lost by another.
            if (!segments.isEmpty() && lost == fullSize) {
                sendSegment(on);
            } else {
                end(!lost ? Outcome.SUCCESS : fullSize ? Outcome.LARGE_PACKET_LOST : Outcome.DATA_LOST);
            }
        }

        @Override
        void closeSocket() {
            Optional.ofNullable(connection).ifPresent(TcpConnection::close);
            Optional.ofNullable(query).ifPresent(NativeSocket::close);
            sockets.forget(tuple);
        }
    }
}
