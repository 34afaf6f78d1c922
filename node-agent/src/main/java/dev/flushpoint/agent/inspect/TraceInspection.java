package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.trace.NodeTracer;
import dev.flushpoint.agent.trace.Remedies;
import dev.flushpoint.agent.trace.TraceScope;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One node's part in a trace. Every node starts tracing when this is made. The sender then repeats the failed probe
 * until it fails again, and the others wait to learn which flow that was.
 */
public final class TraceInspection implements AutoCloseable {
    private static final Duration SENDER_TIMEOUT = Duration.ofSeconds(15);

    private final PacketSpec packets;
    private final PacketSpec.TraceSpec trace;
    private final InspectionContext context;
    private final AddressGuard guard;
    private final ProbeTarget target;
    private final NodeTracer tracer;

    public TraceInspection(NodeInspectionSpec spec, InspectionContext context) {

        this.context = context;
        packets = requireNonNull(spec.packets());
        trace = requireNonNull(packets.trace());
        PodProbe probe = trace.probe();
        guard = AddressGuard.of(
                context.routesOf(probe.to() == Destination.DNS ? packets.dnsService() : spec.service()),
                spec.podAddresses());
        target = guard.target(
                probe.to(), Frontend.backend(probe.address()), probe.protocol().equals("TCP") ? Tuple.TCP : Tuple.UDP);
        MarkedFlow.Kind kind = switch (trace.probe().result()) {
            case DataLost -> MarkedFlow.Kind.SMALL_SEGMENT;
            case LargePacketLost -> MarkedFlow.Kind.FULL_SEGMENT;
            default -> MarkedFlow.Kind.HANDSHAKE;
        };
        MarkedFlow flow = new MarkedFlow(target, kind, new Marker(packets.marker()), spec.domain(), false);
        tracer = new NodeTracer(
                spec.node(),
                flow,
                packets.backends().stream().map(NodeInspectionSpec.Target::port),
                scope(),
                context.proxies());
        try {
            PacketSpec.Client client = packets.client();
            if (client != null) {

                InetAddress address = client.addresses().stream()
                        .map(InetAddress::ofLiteral)
                        .max(Comparator.comparing(own -> IpFamily.of(own) == target.family()))
                        .orElseThrow();
                PodNetwork pod = context.pods()
                        .open(client.containerId())
                        .orElseThrow(() -> new SystemException("the client's container has stopped"));
                tracer.watchClient(client.pod(), address, pod);
            }
            for (NodeInspectionSpec.Target backend : packets.backends()) {
                Optional.ofNullable(backend.containerId())
                        .flatMap(context.pods()::open)
                        .ifPresent(pod -> tracer.watchBackend(
                                trace.backendNamespace() + "/" + backend.pod(),
                                InetAddress.ofLiteral(backend.address()),
                                pod));
            }
        } catch (RuntimeException e) {
            tracer.close();
            throw e;
        }
    }

    private TraceScope scope() {
        Set<InetSocketAddress> servers = target.to() != Destination.Backend
                ? target.backends()
                : guard.routes().routes().values().stream()
                        .map(Route::allowed)
                        .filter(backends -> backends.contains(target.address()))
                        .flatMap(Set::stream)
                        .collect(Collectors.toSet());
        Map<InetAddress, InetAddress> nodes = trace.nodeAddresses().entrySet().stream()
                .collect(Collectors.toMap(
                        pod -> InetAddress.ofLiteral(pod.getKey()), pod -> InetAddress.ofLiteral(pod.getValue())));
        List<InetAddress> client =
                trace.client().stream().map(InetAddress::ofLiteral).toList();
        boolean standsIn = trace.entry() != null && client.isEmpty();
        return new TraceScope(
                new Remedies(
                        trace.policies(),
                        client,
                        standsIn ? Remedies.StandsFor.OUTSIDE_CLIENTS : Remedies.StandsFor.ITSELF),
                servers,
                nodes,
                trace.entry());
    }

    /** @param name this inspection's own */
    public NodeInspectionStatus finish(String name) {
        if (name.equals(trace.sender())) {
            return NodeInspectionStatus.traced(send());
        }
        return context
                .awaitLeaving(List.of(trace.sender()), Set.of(Phase.Pending, Phase.Running), SENDER_TIMEOUT)
                .stream()
                .flatMap(sender -> Stream.ofNullable(sender.trace()))
                .findFirst()
                .map(sent -> NodeInspectionStatus.traced(tracer.report(sent.flow(), sent.probe(), false)))
                .orElse(NodeInspectionStatus.in(Phase.Completed, "the client's node sent nothing"));
    }

    private TraceReport send() {
        if (target.to() != Destination.DNS && !guard.allows(target)) {
            return new TraceReport(0, target.withheld(), List.of(), List.of());
        }
        boolean echo = context.awaitEchoes(packets)
                .contains(InetAddresses.toAddrString(target.address().getAddress()));
        // A segment opens a connection that the application accepts, so few of those are tried.
        return tracer.send(trace.probe().result().afterHandshake() ? 4 : Marker.FLOWS, echo);
    }

    @Override
    public void close() {
        tracer.close();
    }
}
