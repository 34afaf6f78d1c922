package dev.flushpoint.agent.watch.reach;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.trace.NodeTracer;
import dev.flushpoint.agent.trace.Remedies;
import dev.flushpoint.agent.trace.TraceScope;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.packet.Marker;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Sends real probes from a pod's network namespace. */
public final class KernelProbes implements Probes, AutoCloseable {
    /** The rules pick a backend at random, and only some may fail. */
    private static final int TRACED_FLOWS = 8;

    private final AgentConfig config;
    private final ProxyFinder proxies;
    private final String pod;
    private final PodNetwork network;
    private final Supplier<Optional<PodNetwork>> open;
    private final Map<IpFamily, InetAddress> addresses = new EnumMap<>(IpFamily.class);
    private final BridgeSetting bridge;

    /**
     * @param network is closed with these probes
     * @param open opens the same network once more, for a trace
     */
    public KernelProbes(
            AgentConfig config,
            ProxyFinder proxies,
            String pod,
            PodNetwork network,
            Supplier<Optional<PodNetwork>> open) {
        this.config = config;
        this.proxies = proxies;
        this.pod = pod;
        this.network = network;
        this.open = open;
        try (NetworkStack stack = new NetworkStack(network.namespace())) {
            for (IpFamily family : IpFamily.values()) {
                stack.routes(family).stream()
                        .filter(route -> route.type().equals("local"))
                        .map(route -> route.destination().address())
                        .filter(ProbePath::allowed)
                        .forEach(address -> addresses.putIfAbsent(family, address));
            }
            bridge = BridgeSetting.of(stack, proxies);
        }
    }

    /** False once the pod's process has ended. */
    public boolean alive() {
        return network.process() == null || network.process().alive();
    }

    @Override
    public String pod() {
        return pod;
    }

    @Override
    public Set<IpFamily> families() {
        return addresses.keySet();
    }

    @Override
    public PodProbe fromPod(ProbeTarget target) {
        return handshake(target).send(network, Schedule.once(Schedule.TIMEOUT));
    }

    @Override
    public PodProbe fromNode(ProbeTarget target) {
        return handshake(target).send(null, Schedule.once(Schedule.TIMEOUT));
    }

    private MarkedFlow handshake(ProbeTarget target) {
        return new MarkedFlow(target, MarkedFlow.Kind.HANDSHAKE, Marker.random(), config.clusterDomain(), false);
    }

    @Override
    public Optional<TraceReport> trace(ProbeTarget target) {
        if (!config.trace()) {
            return Optional.empty();
        }
        try (NodeTracer tracer = new NodeTracer(
                config.node(),
                handshake(target),
                target.backends().stream().map(InetSocketAddress::getPort),
                new TraceScope(Remedies.FOR_ALL_PODS, target.backends(), Map.of(), null),
                proxies)) {
            InetAddress address = requireNonNull(addresses.get(target.family()));
            tracer.watchClient(pod, address, open.get().orElseThrow(() -> new SystemException("the pod has stopped")));
            return Optional.of(tracer.send(TRACED_FLOWS, false));
        } catch (Refusal kernelCannotTrace) {
            return Optional.empty();
        }
    }

    @Override
    public Optional<Cause> wrongSetting(IpFamily family) {
        return bridge.fault(family);
    }

    @Override
    public void close() {
        network.close();
    }
}
