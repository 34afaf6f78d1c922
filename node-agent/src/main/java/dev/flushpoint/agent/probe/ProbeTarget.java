package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An address to probe.
 *
 * @param backends where the Service's rules may send a packet for it; empty if it is not a Service's address
 */
public record ProbeTarget(Destination to, InetSocketAddress address, int protocol, Set<InetSocketAddress> backends) {

    public boolean tcp() {
        return protocol == Tuple.TCP;
    }

    /** Everything that a probe could arrive at. */
    public Set<InetSocketAddress> reachable() {
        return to == Destination.Backend ? Set.of(address) : backends;
    }

    /** A result with nothing else known. */
    public PodProbe result(PodProbe.Result result) {
        return result(result, null, null);
    }

    PodProbe result(PodProbe.Result result, @Nullable InetSocketAddress backend, @Nullable String error) {
        String sentTo = backend == null ? null : Frontend.format(backend);
        return new PodProbe(to, Frontend.format(address), tcp() ? "TCP" : "UDP", result, sentTo, error, null, null);
    }
}
