package dev.flushpoint.agent.watch.reach;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One address of a Service that is probed in each round.
 *
 * @param name as {@code namespace/name}
 * @param backends those that this node may use
 * @param remote those of the backends that are on other nodes
 */
public record ProbedService(
        String name, Frontend frontend, Set<InetSocketAddress> backends, Set<InetSocketAddress> remote) {
    /**
     * A Service's ClusterIPs, each at its lowest port of one protocol.
     *
     * @param local the addresses of its endpoints on this node
     */
    public static List<ProbedService> of(DesiredRoutes service, Frontend.Protocol protocol, Set<InetAddress> local) {
        return service.clusterIps().stream()
                .sorted(Comparator.comparing(IpFamily::of))
                .flatMap(ip -> service.routes().entrySet().stream()
                        .filter(route -> ip.equals(route.getKey().address())
                                && route.getKey().protocol() == protocol)
                        .min(Comparator.comparingInt(route -> route.getKey().port()))
                        .stream())
                // A hand-written EndpointSlice must not aim the probes at the node or a metadata service.
                .filter(route -> route.getValue().allowed().stream()
                        .map(InetSocketAddress::getAddress)
                        .allMatch(ProbePath::allowed))
                .map(route -> {
                    Set<InetSocketAddress> backends = route.getValue().optional()
                            ? Set.of()
                            : route.getValue().allowed();
                    return new ProbedService(
                            route.getValue().service(),
                            route.getKey(),
                            backends,
                            Set.copyOf(Sets.filter(backends, backend -> !local.contains(backend.getAddress()))));
                })
                .toList();
    }

    ProbeTarget clusterIp() {
        int protocol = frontend.protocol().number();
        InetSocketAddress address = new InetSocketAddress(requireNonNull(frontend.address()), frontend.port());
        return new ProbeTarget(
                protocol == Tuple.UDP ? PodProbe.Destination.DNS : PodProbe.Destination.ClusterIP,
                address,
                protocol,
                backends);
    }

    ProbeTarget backend(InetSocketAddress address) {
        return new ProbeTarget(
                PodProbe.Destination.Backend, address, frontend.protocol().number(), Set.of());
    }

    /** A few backends at random, so that the nodes spread their probes. They are on other nodes, if any is. */
    List<InetSocketAddress> sample(int size) {
        List<InetSocketAddress> shuffled = new ArrayList<>(remote.isEmpty() ? backends : remote);
        Collections.shuffle(shuffled);
        return shuffled.subList(0, Math.min(size, shuffled.size()));
    }

    /** The backend that a probe was for, if that is known and is one of these. */
    Optional<InetSocketAddress> backendOf(PodProbe probe) {
        return Optional.of(Frontend.backend(probe.finalAddress())).filter(backends::contains);
    }

    @Override
    public String toString() {
        return name + " at " + frontend;
    }
}
