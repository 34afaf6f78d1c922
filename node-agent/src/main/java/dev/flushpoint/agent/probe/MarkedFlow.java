package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.packet.Marker;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A flow whose packets carry a marker, so that a trace can follow them. No application reads any TCP data from it.
 *
 * @param domain the cluster's domain, in which a UDP target is asked for a name
 * @param echoed whether the backend's agent echoes the test segments
 */
public record MarkedFlow(ProbeTarget target, Kind kind, Marker marker, String domain, boolean echoed) implements Flow {
    /** What an attempt sends. A UDP target always gets one DNS query. */
    public enum Kind {
        /** A SYN. The server's application sees no connection. */
        HANDSHAKE,
        /** A SYN whose answer is awaited only if the node's rules have translated its address. */
        HANDSHAKE_IF_TRANSLATED,
        /** A connection with a small and then a full-size test segment. */
        TRANSFER,
        /** A connection with exactly one segment, so that a trace shows a single packet. */
        SMALL_SEGMENT,
        FULL_SEGMENT,
        /** A connection that is left alone for the schedule's timeout, and then has a small segment. */
        IDLE
    }

    /** Several flows, of which each attempt takes the next. */
    public record InTurn(List<MarkedFlow> flows) implements Flow {
        public MarkedFlow of(Attempt attempt) {
            return flows.get(attempt.number() % flows.size());
        }
    }

    /**
     * Returns the result of the schedule's last attempt.
     *
     * @param client null for the node's own network
     */
    public PodProbe send(@Nullable PodNetwork client, Schedule schedule) {
        return target.result(Prober.send(client, this, schedule).getLast());
    }

    /** One SYN to a Service's address, for a check that no trace follows. */
    public static MarkedFlow throughRules(InetSocketAddress address, Set<InetSocketAddress> backends) {
        ProbeTarget target = new ProbeTarget(PodProbe.Destination.ClusterIP, address, Tuple.TCP, backends);
        return new MarkedFlow(target, Kind.HANDSHAKE_IF_TRANSLATED, Marker.random(), "", false);
    }
}
