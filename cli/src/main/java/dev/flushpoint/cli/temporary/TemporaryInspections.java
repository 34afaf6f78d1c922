package dev.flushpoint.cli.temporary;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.diagnosis.run.Inspections;
import dev.flushpoint.diagnosis.run.ToolInput;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/** Holds a diagnosis's inspections in place of the API server, and has temporary agents answer them. */
public final class TemporaryInspections implements Inspections {
    private static final int CONCURRENCY = 8;

    private final KubernetesClient client;
    private final TemporaryAgents agents;
    private final Map<String, NodeInspection> inspections = new ConcurrentHashMap<>();
    private final Map<String, Node> nodes = new ConcurrentHashMap<>();

    /** By node, why its agent does not answer. */
    private final Map<String, String> failures = new ConcurrentHashMap<>();

    public TemporaryInspections(KubernetesClient client, TemporaryAgents agents) {
        this.client = client;
        this.agents = agents;
    }

    @Override
    public List<NodeInspection> list() {
        List<NodeInspection> all = List.copyOf(inspections.values());
        for (NodeInspection each : all) {
            String failure = failures.get(each.getSpec().node());
            if (failure != null && each.getStatus().phase() != Phase.Completed) {
                each.setStatus(NodeInspectionStatus.in(Phase.Completed, failure));
            }
        }
        return all;
    }

    @Override
    public void create(SequencedMap<String, NodeInspectionSpec> byName) {
        byName.values().stream()
                .map(NodeInspectionSpec::node)
                .filter(node -> !nodes.containsKey(node))
                .gather(Gatherers.mapConcurrent(CONCURRENCY, this::start))
                .forEach(node -> nodes.put(node.getMetadata().getName(), node));
        byName.forEach((name, spec) -> {
            NodeInspection inspection = new NodeInspection();
            inspection.getMetadata().setName(name);
            inspection.getMetadata().setCreationTimestamp(Instant.now().toString());
            inspection.setSpec(spec);
            inspections.put(name, inspection);
        });
        agents.keepSending(this::input);
    }

    private Node start(String node) {
        Node found = client.nodes().withName(node).require();
        try {
            var _ = agents.start(node, lines -> read(node, lines));
        } catch (TemporaryAgents.NotStarted e) {
            failures.put(node, String.valueOf(e.getMessage()));
        }
        return new NodeBuilder()
                .withNewMetadata()
                .withName(node)
                .endMetadata()
                .withNewStatus()
                .withAddresses(found.getStatus().getAddresses())
                .endStatus()
                .build();
    }

    private void read(String node, Stream<String> lines) {
        String failure =
                "the temporary agent ended: check that --image is a flushpoint-agent image of this plugin's version";
        try {
            lines.filter(line -> line.startsWith("{")).forEach(line -> {
                NodeInspection answer = client.getKubernetesSerialization().unmarshal(line, NodeInspection.class);
                Optional.ofNullable(inspections.get(answer.getMetadata().getName()))
                        .filter(asked -> asked.getSpec().node().equals(node))
                        .ifPresent(asked -> asked.setStatus(answer.getStatus()));
                agents.keepSending(this::input);
            });
        } catch (UncheckedIOException e) {
            failure = "the connection to the temporary agent broke: " + e.getMessage();
        } finally {
            failures.put(node, failure);
        }
    }

    /** The Service and the cluster DNS are read again each time, so that the agents see a rollout go on. */
    private ToolInput input() {
        List<NodeInspection> all = list();
        List<ServiceRef> wanted = all.stream()
                .map(NodeInspection::getSpec)
                .flatMap(spec ->
                        Stream.of(spec.service(), requireNonNull(spec.packets()).dnsService()))
                .distinct()
                .toList();
        List<Service> services = new ArrayList<>();
        List<EndpointSlice> slices = new ArrayList<>();
        for (ServiceRef ref : wanted) {
            var service = client.services().inNamespace(ref.namespace()).withName(ref.name());
            Optional.ofNullable(service.get()).ifPresent(services::add);
            var inNamespace = client.resources(EndpointSlice.class).inNamespace(ref.namespace());
            slices.addAll(
                    inNamespace.withLabel(Names.SERVICE_NAME, ref.name()).list().getItems());
        }
        return new ToolInput(services, slices, List.copyOf(nodes.values()), all);
    }
}
