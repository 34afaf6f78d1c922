package dev.flushpoint.agent.experiment.fault;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.ServiceInfo;
import dev.flushpoint.agent.services.ServiceInfo.Port;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ProbeResult.From;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Frontend.Protocol;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Chooses the paths to a Service, or refuses an unprobeable Service. Every address comes from the Service.
 *
 * @param field the field of the spec that names the Service
 * @param flow the flow for a TCP port
 * @param protocols those that the port may have; of two ports that fit, the earlier protocol's is taken
 * @param control supplies the control probe's target: a usable backend of the port, at first the given one
 */
record ProbePlan(
        ServiceRef ref,
        String field,
        Flow flow,
        List<Protocol> protocols,
        ServiceInfo service,
        DesiredRoutes api,
        BiFunction<Port, InetSocketAddress, Supplier<InetSocketAddress>> control) {

    static ProbePlan of(
            InformerServiceCache cache,
            ServiceRef ref,
            String field,
            Flow flow,
            List<Protocol> protocols,
            BiFunction<Port, InetSocketAddress, Supplier<InetSocketAddress>> control) {
        ServiceInfo service = cache.service(ref.qualifiedName())
                .orElseThrow(() -> new Refusal(
                        Reason.ServiceNotFound,
                        "There is no Service %s that kube-proxy serves. Check %s against 'kubectl get services -n %s'."
                                .formatted(ref.qualifiedName(), field, ref.namespace())));
        return new ProbePlan(ref, field, flow, protocols, service, cache.routesOf(service), control);
    }

    List<ProbePath> paths(List<InetAddress> nodePortAddresses) {
        if (service.clusterIps().isEmpty()) {
            throw unprobeable(
                    "has no ClusterIP, so kube-proxy has no rules for it. Choose a Service that is neither headless nor an ExternalName.");
        }
        Port port = port();
        List<ProbePath> paths = new ArrayList<>();
        for (InetAddress clusterIp : service.clusterIps()) {
            paths.addAll(toFamily(clusterIp, port, nodePortAddresses));
        }
        if (paths.isEmpty()) {
            throw unprobeable(
                    "has no ready backend that this node may use. Wait for its pods to be Ready, or choose another Service.");
        }
        for (ProbePath path : paths) {
            InetSocketAddress target = path.target().get();
            if (!ProbePath.allowed(target.getAddress())) {
                throw unprobeable(
                        "leads to %s, and loopback, link-local and multicast addresses are never probed. Choose another Service."
                                .formatted(Frontend.format(target)));
            }
        }
        return paths;
    }

    private Refusal unprobeable(String why) {
        return new Refusal(Reason.ServiceNotProbeable, ref.qualifiedName() + " " + why);
    }

    /** Only the paths from the host to the ClusterIPs. */
    List<ProbePath> clusterIpPaths() {
        return paths(List.of()).stream()
                .filter(path -> path.from() == From.Host && path.to() == To.ClusterIP)
                .toList();
    }

    /** @param hasLocalBackend whether the faulted node has a backend; if not, a Local policy closes its NodePort */
    List<ProbePath> witnessPaths(List<InetAddress> faultedAddresses, BiPredicate<Port, IpFamily> hasLocalBackend) {
        List<ProbePath> paths = new ArrayList<>();
        for (ProbePath own : clusterIpPaths()) {
            paths.add(new ProbePath(From.Witness, To.ClusterIP, own.flow(), own.family(), own.target()));
            Port port = port();
            if (port.nodePort() != 0 && (!service.localOutside() || hasLocalBackend.test(port, own.family()))) {
                nodePort(From.Witness, own.flow(), faultedAddresses, own.family(), port)
                        .ifPresent(paths::add);
            }
        }
        return paths;
    }

    private static Optional<ProbePath> nodePort(
            From from, Flow flow, List<InetAddress> addresses, IpFamily family, Port port) {
        return addresses.stream()
                .filter(address -> IpFamily.of(address) == family && ProbePath.allowed(address))
                .findFirst()
                .map(address -> path(from, To.NodePort, flow, address, port.nodePort()));
    }

    private Port port() {
        String protocol = protocols.stream().map(Protocol::name).collect(Collectors.joining(" or "));
        List<Port> usable = service.ports().stream()
                .filter(port -> protocols.contains(port.protocol()))
                .toList();
        if (usable.isEmpty()) {
            throw unprobeable("has no %s port, and probes need one. Choose another Service.".formatted(protocol));
        }
        String wanted = ref.port() == null ? null : ref.port().getValue().toString();
        List<Port> chosen = protocols.stream()
                .map(preferred -> usable.stream()
                        .filter(port -> port.protocol() == preferred)
                        .filter(port -> wanted == null
                                || wanted.equals(port.name())
                                || wanted.equals(Integer.toString(port.number())))
                        .toList())
                .filter(ports -> !ports.isEmpty())
                .findFirst()
                .orElse(List.of());
        if (chosen.size() != 1) {
            String problem = wanted == null
                    ? "several %s ports".formatted(protocol)
                    : "no %s port %s".formatted(protocol, wanted);
            String choices = usable.stream()
                    .map(port -> port.number() + (port.name().isEmpty() ? "" : " (" + port.name() + ")"))
                    .collect(Collectors.joining(", "));
            throw new Refusal(
                    Reason.PortNotFound,
                    "%s has %s. Set %s.port to one of: %s.".formatted(ref.qualifiedName(), problem, field, choices));
        }
        return chosen.getFirst();
    }

    private List<ProbePath> toFamily(InetAddress clusterIp, Port port, List<InetAddress> nodePortAddresses) {
        IpFamily family = IpFamily.of(clusterIp);
        Protocol protocol = port.protocol();
        Flow opening = protocol == Protocol.UDP ? Flow.NewUDP : flow;
        Route route = route(new Frontend(family, protocol, clusterIp, port.number()));
        if (route.allowed().isEmpty() || route.optional()) {
            return List.of();
        }

        List<ProbePath> paths = new ArrayList<>();
        paths.add(path(From.Host, To.ClusterIP, opening, clusterIp, port.number()));
        paths.add(path(From.Pod, To.ClusterIP, opening, clusterIp, port.number()));
        if (port.nodePort() != 0
                && !route(new Frontend(family, protocol, null, port.nodePort())).optional()) {
            nodePort(From.Pod, opening, nodePortAddresses, family, port).ifPresent(paths::add);
        }
        InetSocketAddress backend = route.allowed().iterator().next();
        paths.add(new ProbePath(From.Host, To.Backend, opening, family, control.apply(port, backend)));
        if (service.echo()) {
            for (Port echo : service.ports()) {
                if ("tcp-echo".equals(echo.name()) || "udp-echo".equals(echo.name())) {
                    Flow held = echo.protocol() == Protocol.TCP ? Flow.HeldTCP : Flow.UDP;
                    paths.add(path(From.Pod, To.ClusterIP, held, clusterIp, echo.number()));
                }
            }
        }
        return paths;
    }

    private Route route(Frontend frontend) {
        return requireNonNull(api.routes().get(frontend));
    }

    private static ProbePath path(From from, To to, Flow flow, InetAddress address, int port) {
        InetSocketAddress target = new InetSocketAddress(address, port);
        return new ProbePath(from, to, flow, IpFamily.of(address), () -> target);
    }
}
