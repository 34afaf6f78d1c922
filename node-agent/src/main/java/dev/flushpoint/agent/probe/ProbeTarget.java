package dev.flushpoint.agent.probe;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.util.Set;

/**
 * An address to probe.
 *
 * @param backends where the Service's rules may send a packet for it; empty if it is not a Service's address
 */
public record ProbeTarget(Destination to, InetSocketAddress address, int protocol, Set<InetSocketAddress> backends) {

    public IpFamily family() {
        return IpFamily.of(address.getAddress());
    }

    public boolean tcp() {
        return protocol == Tuple.TCP;
    }

    /** Everything that a probe could arrive at. */
    public Set<InetSocketAddress> reachable() {
        return to == Destination.Backend ? Set.of(address) : backends;
    }

    /** The result of a probe that was not sent. */
    public PodProbe withheld() {
        return PodProbe.of(to, Frontend.format(address), protocolName(), Result.Withheld);
    }

    /** An attempt at this target, as a status holds it. */
    public PodProbe result(Attempt attempt) {
        Result result = switch (attempt.outcome()) {
            case SUCCESS -> Result.Answered;
            case INTERCEPTED -> Result.Intercepted;
            case TIMEOUT -> Result.TimedOut;
            case REFUSED -> Result.Refused;
            case UNREACHABLE -> Result.Unreachable;
            case WRONG_RESPONDER -> Result.WrongBackend;
            case DATA_LOST -> Result.DataLost;
            case LARGE_PACKET_LOST -> Result.LargePacketLost;
            case RESET, HTTP_ERROR, UNOBSERVED ->
                throw new IllegalArgumentException("no marked flow ends as " + attempt.outcome());
        };
        String backend = attempt.backend().map(Frontend::format).orElse(null);
        return new PodProbe(
                to,
                Frontend.format(address),
                protocolName(),
                result,
                backend,
                attempt.error,
                attempt.fullSize,
                attempt.bothWays,
                0,
                0);
    }

    private String protocolName() {
        return tcp() ? "TCP" : "UDP";
    }
}
