package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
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
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Sends marked probes from one pod, one at a time. */
public final class PacketSender implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMillis(500);

    private final PodNetwork pod;
    private final Marker marker;
    private final String domain;
    private final Conntrack onNode = new Conntrack();
    private final Conntrack inPod;
    private final Set<InetAddress> nodeAddresses = Interfaces.addresses();

    /** Must be made on the node's network, whose conntrack table holds the Service's translation. */
    public PacketSender(PodNetwork pod, Marker marker, String domain) {
        this.pod = pod;
        this.marker = marker;
        this.domain = domain;
        inPod = pod.namespace().call(Conntrack::new);
    }

    /** Sends a SYN or a DNS query, and waits for the answer. The server's application sees no TCP connection. */
    public PodProbe reach(ProbeTarget target, int flow) {
        return pod.call(() -> target.tcp() ? connect(target, flow, null) : query(target, flow));
    }

    /**
     * Opens a connection, and sends a small and then a full-size test segment.
     *
     * @param echo whether the backend's agent echoes them
     */
    public PodProbe transfer(ProbeTarget target, int flow, boolean echo) {
        return pod.call(() -> connect(target, flow, (connection, opened) -> {
            PodProbe small = exchange(connection, opened, false, echo);
            if (small.result().failed()) {
                return small;
            }
            // If the first is too big for a router, its ICMP error makes the second smaller.
            PodProbe large = exchange(connection, opened, true, echo);
            return large.result().failed() ? exchange(connection, opened, true, echo) : large;
        }));
    }

    /** Like {@link #transfer}, with exactly one segment, so that a trace shows a single packet. */
    public PodProbe transferOnce(ProbeTarget target, int flow, boolean fullSize, boolean echo) {
        return pod.call(
                () -> connect(target, flow, (connection, opened) -> exchange(connection, opened, fullSize, echo)));
    }

    private static PodProbe exchange(TcpConnection connection, PodProbe opened, boolean fullSize, boolean echo) {
        Delivery delivery;
        try {
            delivery = connection.exchange(fullSize, echo, TIMEOUT);
        } catch (SystemException droppedInPod) {
            delivery = Delivery.LOST;
        }
        boolean lost = delivery == Delivery.LOST || (echo && delivery == Delivery.ACKNOWLEDGED);
        Result result = !lost ? Result.Answered : fullSize ? Result.LargePacketLost : Result.DataLost;
        Integer size = fullSize && delivery != Delivery.CLOSED ? connection.fullSize() : null;
        return new PodProbe(
                opened.to(),
                opened.address(),
                opened.protocol(),
                result,
                opened.backend(),
                null,
                size,
                delivery == Delivery.CLOSED ? null : echo);
    }

    private PodProbe connect(
            ProbeTarget target, int flow, @Nullable BiFunction<TcpConnection, PodProbe, PodProbe> then) {
        Tuple tuple = null;
        try (TcpConnection connection = new TcpConnection(target.address(), marker.sequence(flow))) {
            tuple = connection.start(then == null);
            PodProbe opened = judge(target, tuple, () -> connection.awaitConnected(TIMEOUT));
            return then != null && opened.result() == Result.Answered ? then.apply(connection, opened) : opened;
        } catch (SystemException notSent) {
            return target.result(Result.Unreachable, null, notSent.getMessage());
        } finally {
            forget(tuple);
        }
    }

    private PodProbe query(ProbeTarget target, int flow) {
        Tuple tuple = null;
        try (NativeSocket socket =
                new NativeSocket(IpFamily.of(target.address().getAddress()), NativeSocket.Type.UDP)) {
            socket.connect(target.address());
            tuple = new Tuple(Tuple.UDP, socket.localAddress(), target.address());
            socket.send(marker.query(flow, domain));
            return judge(target, tuple, () -> socket.receive(1, TIMEOUT).isPresent());
        } catch (SystemException notSent) {
            return target.result(Result.Unreachable, null, notSent.getMessage());
        } finally {
            forget(tuple);
        }
    }

    /** An answer counts only if conntrack shows that it came from one of the Service's backends. */
    private PodProbe judge(ProbeTarget target, Tuple tuple, BooleanSupplier answered) {
        try {
            boolean answer = answered.getAsBoolean();
            InetSocketAddress sidecar = pod.host() ? null : translation(inPod, tuple);
            InetSocketAddress backend = sidecar == null ? translation(onNode, tuple) : sidecar;
            if (!answer) {
                return target.result(Result.TimedOut, backend, null);
            }
            if (backend == null || target.backends().contains(backend)) {
                return target.result(Result.Answered, backend, null);
            }
            InetAddress responder = backend.getAddress();
            boolean local = responder.isLoopbackAddress()
                    || responder.equals(tuple.source().getAddress())
                    || nodeAddresses.contains(responder);
            if (local) {
                return target.result(Result.Intercepted, backend, null);
            }
            // A pod's name server can be another Service than the cluster DNS, and its backends are then not known.
            boolean unknown =
                    target.to() == PodProbe.Destination.DNS && target.backends().isEmpty();
            return target.result(unknown ? Result.Answered : Result.WrongBackend, backend, null);
        } catch (SystemException e) {
            Result result = e.errno() == SystemException.ECONNREFUSED ? Result.Refused : Result.Unreachable;
            return target.result(result, translation(onNode, tuple), e.getMessage());
        }
    }

    private static @Nullable InetSocketAddress translation(Conntrack table, Tuple tuple) {
        return table.find(tuple)
                .filter(ConntrackEntry::translated)
                .map(entry -> entry.reply().source())
                .orElse(null);
    }

    /** A failed probe's entry would break the pod's next connection from the same port. */
    private void forget(@Nullable Tuple tuple) {
        if (tuple != null) {
            onNode.delete(tuple);
        }
    }

    @Override
    public void close() {
        onNode.close();
        inPod.close();
    }
}
