package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Arrivals;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TraceFilter;
import dev.flushpoint.dataplane.trace.TracedPacket;
import dev.flushpoint.diagnosis.probe.TraceWalk;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Follows the first packets of the connections that other hosts open to a Service through this node. It sends nothing.
 */
public final class ArrivalTracer implements AutoCloseable {
    private static final Duration WATCHED = Duration.ofMillis(1200);
    private static final int MOST_SOURCES = 10;

    private final String name;
    private final DesiredRoutes routes;
    private final TracedNamespace node;

    /**
     * Starts tracing.
     *
     * @param routes the Service's alone
     * @throws Refusal if this kernel cannot trace
     */
    public ArrivalTracer(String name, PacketSpec.TraceSpec trace, DesiredRoutes routes, ProxyFinder finder) {
        this.name = name;
        this.routes = routes;
        TraceScope scope = new TraceScope(
                new Remedies(trace.policies(), List.of(), Remedies.StandsFor.OUTSIDE_CLIENTS),
                Set.of(),
                Map.of(),
                name);
        node = TracedNamespace.ofNode(
                scope,
                IpFamily.of(Frontend.backend(trace.probe().address()).getAddress()),
                new TraceFilter(Tuple.TCP, Marker.random(), Set.copyOf(trace.arrivalsAt()), true),
                finder);
    }

    /** Watches for a moment, and reports by source, those with the most failures first. */
    public List<Arrivals> report(MonotonicClock clock) {
        clock.sleep(WATCHED);
        node.stop();
        // The last connections get as long to be answered as a probe does.
        clock.sleep(Schedule.TIMEOUT);
        try (Conntrack conntrack = new Conntrack()) {
            return connections()
                    .collect(Collectors.groupingBy(packet -> packet.first().source()))
                    .entrySet()
                    .stream()
                    .map(source -> Map.entry(
                            source,
                            source.getValue().stream()
                                    .filter(packet -> failed(packet, conntrack))
                                    .toList()))
                    .sorted(Comparator.comparingInt(each -> -each.getValue().size()))
                    .limit(MOST_SOURCES)
                    .map(each -> new Arrivals(
                            InetAddresses.toAddrString(each.getKey().getKey()),
                            each.getKey().getValue().size(),
                            each.getValue().size(),
                            each.getValue().stream()
                                    .findFirst()
                                    .map(this::follow)
                                    .orElse(null)))
                    .toList();
        }
    }

    /** A SYN keeps its sequence number through NAT, and when it is sent again. */
    private Stream<PacketEvents> connections() {
        return node.events().stream()
                .filter(event -> event.packet().type() == TracedPacket.Type.SYN)
                .collect(Collectors.groupingBy(event -> event.packet().id(), LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(events -> new PacketEvents(node, Direction.Request, firstPassage(events)))
                .filter(packet -> packet.first().in() != 0 && isForTheService(packet.first()));
    }

    private static List<TraceEvent> firstPassage(List<TraceEvent> events) {
        int again = events.subList(1, events.size()).indexOf(events.getFirst());
        return again < 0 ? events : events.subList(0, again + 1);
    }

    /** The health check port is the one of the traced ports that has no rule. */
    private boolean isForTheService(TracedPacket packet) {
        int port = packet.flow().destination().getPort();
        return route(packet).isPresent()
                || (node.stack.owns(packet.destination())
                        && routes.routes().keySet().stream().noneMatch(frontend -> frontend.port() == port));
    }

    private Optional<Route> route(TracedPacket packet) {
        return Frontend.candidates(Tuple.TCP, packet.flow().destination(), node.stack::owns)
                .filter(frontend -> !routes.clusterIps().contains(frontend.address()))
                .flatMap(frontend -> Stream.ofNullable(routes.routes().get(frontend)))
                .findFirst();
    }

    /** A connection that has ended since may have no entry any more. */
    private static boolean failed(PacketEvents packet, Conntrack conntrack) {
        return conntrack
                .find(packet.first().flow())
                .map(entry -> !entry.answered())
                .orElseGet(() -> !packet.lastFinished(Hook.postrouting) && !packet.lastFinished(Hook.input));
    }

    private Trace follow(PacketEvents packet) {
        InetSocketAddress address = packet.first().flow().destination();
        Optional<Route> route = route(packet.first());
        Destination to = route.isEmpty()
                ? Destination.HealthCheck
                : node.stack.owns(address.getAddress()) ? Destination.NodePort : Destination.LoadBalancer;
        ProbeTarget target = new ProbeTarget(
                to, address, Tuple.TCP, route.map(Route::allowed).orElse(Set.of()));
        PodProbe probe = PodProbe.of(to, Frontend.format(address), "TCP", PodProbe.Result.TimedOut);
        PassageReader reader = new PassageReader(
                name,
                target,
                probe,
                Direction.Request,
                new PassageReader.Ends(Optional.empty(), Optional.empty()),
                false,
                true,
                false);
        return TraceWalk.ofArrival(probe, reader.read(node, TraceReport.Role.Node, List.of(packet)));
    }

    @Override
    public void close() {
        node.close();
    }
}
