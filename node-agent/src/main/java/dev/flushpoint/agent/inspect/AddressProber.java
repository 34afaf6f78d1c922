package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.dataplane.packet.Marker;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Probes addresses from one place, each until it is clear whether it works.
 *
 * @param client null for the node's own network
 * @param echoing waits for the backends' agents, and returns the addresses at which they echo
 */
record AddressProber(@Nullable PodNetwork client, Marker marker, String domain, Supplier<Set<String>> echoing) {
    /** The rules pick a backend at random. Up to eight backends, this misses a given one once in 3,000 times. */
    private static final int TRIES_PER_BACKEND = 8;

    /** Starts to probe those that the guard allows. */
    List<CompletableFuture<PodProbe>> start(List<ProbeTarget> targets, AddressGuard guard, Executor threads) {
        return targets.stream()
                .map(target -> CompletableFuture.supplyAsync(
                        () -> guard.allows(target) ? probe(target) : target.withheld(), threads))
                .toList();
    }

    /** A target has failed when two of its probes have. One lost packet is no fault, but doubles the tries. */
    PodProbe probe(ProbeTarget target) {
        int choices = target.backends().size();
        int tries = choices <= 1 ? 1 : Math.min(Marker.FLOWS, TRIES_PER_BACKEND * choices);
        boolean transfer = target.to() == Destination.Backend && target.tcp();
        MarkedFlow flow = flow(target, transfer ? MarkedFlow.Kind.TRANSFER : MarkedFlow.Kind.HANDSHAKE);
        List<Attempt> first = Prober.send(client, flow, Schedule.untilFailure(tries));
        Attempt last = first.getLast();
        if (!last.outcome().failed() || last.outcome() == Outcome.LARGE_PACKET_LOST || failsDirectlyToo(target, last)) {
            return target.result(last);
        }
        int more = tries - first.size() + Math.max(tries, TRIES_PER_BACKEND / 2);
        return target.result(
                Prober.send(client, flow, Schedule.untilFailure(more)).getLast());
    }

    private MarkedFlow flow(ProbeTarget target, MarkedFlow.Kind kind) {
        boolean echoed = kind == MarkedFlow.Kind.TRANSFER
                && echoing.get()
                        .contains(InetAddresses.toAddrString(target.address().getAddress()));
        return new MarkedFlow(target, kind, marker, domain, echoed);
    }

    /** Among many backends, the rules may not pick the one that failed a second time. */
    private boolean failsDirectlyToo(ProbeTarget target, Attempt failed) {
        return failed.backend()
                .filter(target.backends()::contains)
                .map(backend -> new ProbeTarget(Destination.Backend, backend, target.protocol(), Set.of()))
                .map(direct -> Prober.send(client, flow(direct, MarkedFlow.Kind.HANDSHAKE), Schedule.untilFailure(1)))
                .filter(direct -> direct.getLast().outcome().failed())
                .isPresent();
    }
}
