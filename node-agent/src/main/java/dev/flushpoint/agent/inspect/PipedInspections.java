package dev.flushpoint.agent.inspect;

import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.DesiredRoutesBuilder;
import dev.flushpoint.agent.services.DirectReads;
import dev.flushpoint.agent.services.EndpointSliceInfo;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.agent.services.ProxyNode;
import dev.flushpoint.agent.services.ServiceInfo;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.diagnosis.run.ToolInput;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.net.InetAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Answers the inspections that the plugin sends, with the API objects that it sends along. */
public final class PipedInspections implements InspectionContext, InspectionWorker.Store {
    private final String node;
    private final ProxyFinder proxies;
    private final Consumer<NodeInspection> answers;
    private final MonotonicClock clock;
    private final InspectionWorker worker = new InspectionWorker(this, this, true);
    private final Set<String> taken = new HashSet<>();
    private volatile ToolInput latest = ToolInput.EMPTY;

    public PipedInspections(String node, ProxyFinder proxies, Consumer<NodeInspection> answers, MonotonicClock clock) {
        this.node = node;
        this.proxies = proxies;
        this.answers = answers;
        this.clock = clock;
    }

    public void accept(ToolInput input) {
        latest = input;
        input.inspections().stream()
                .filter(each -> each.getSpec().node().equals(node)
                        && taken.add(each.getMetadata().getName()))
                .forEach(worker::take);
    }

    /** The desired routes of the Services whose {@code namespace/name} passes the test. */
    public static DesiredRoutes routes(String node, ToolInput input, Predicate<String> wanted) {
        Predicate<HasMetadata> proxied = object -> wanted.test(DesiredRoutesBuilder.serviceOf(object))
                && !object.getMetadata().getLabels().containsKey(DirectReads.ignoredWith(object.getClass()));
        return DesiredRoutesBuilder.of(
                input.nodes().stream()
                        .map(ProxyNode::of)
                        .filter(each -> each.name().equals(node))
                        .findFirst()
                        .orElse(ProxyNode.unread(node)),
                input.services().stream().filter(proxied).map(ServiceInfo::of).toList(),
                input.slices().stream()
                        .filter(proxied)
                        .map(EndpointSliceInfo::of)
                        .toList());
    }

    @Override
    public boolean holds(NodeInspection inspection) {
        return find(inspection.getMetadata().getName()).isPresent();
    }

    @Override
    public boolean write(NodeInspection inspection, Phase expected, NodeInspectionStatus status) {
        inspection.setStatus(status);
        answers.accept(inspection);
        return true;
    }

    @Override
    public Optional<NodeInspection> find(String name) {
        return latest.inspections().stream()
                .filter(each -> each.getMetadata().getName().equals(name))
                .findFirst();
    }

    @Override
    public DesiredRoutes routesOf(ServiceRef service) {
        return routes(node, latest, service.qualifiedName()::equals);
    }

    @Override
    public List<InetAddress> nodeAddresses() {
        return latest.nodes().stream()
                .filter(each -> each.getMetadata().getName().equals(node))
                .flatMap(own -> KubernetesClusterApi.internalAddresses(own).stream())
                .toList();
    }

    @Override
    public ProxyFinder proxies() {
        return proxies;
    }

    @Override
    public PodNetwork.Finder pods() {
        return PodNetwork::ofContainer;
    }

    @Override
    public MonotonicClock clock() {
        return clock;
    }
}
