package dev.flushpoint.agent.watch.reach;

import com.google.common.collect.Sets;
import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.PolicyEvaluator;
import dev.flushpoint.diagnosis.run.ClientInputReader;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Gives the probes the agent's Service cache, this node's watch-probe pod, and the API server. */
public final class KubernetesReachabilityApi implements ReachabilityApi {
    private static final Logger LOG = Logger.getLogger(KubernetesReachabilityApi.class);
    private static final String COMPONENT = "watch-probe";
    private static final Duration NODE_COUNT_AGE = Duration.ofMinutes(30);
    private static final Duration LONGEST_SEARCH_DELAY = Duration.ofMinutes(1);
    private static final long PEERS = 6;

    private final KubernetesClient client;
    private final AgentConfig config;
    private final InformerServiceCache cache;
    private final ProxyFinder proxies;
    private final MonotonicClock clock;
    private int nodes = 1;
    private long countAt;
    private @Nullable Pod pod;
    private @Nullable KernelProbes probes;
    private long missingSince;
    private long searchAt;

    public KubernetesReachabilityApi(
            KubernetesClient client,
            AgentConfig config,
            InformerServiceCache cache,
            ProxyFinder proxies,
            MonotonicClock clock) {
        this.client = client;
        this.config = config;
        this.cache = cache;
        this.proxies = proxies;
        this.clock = clock;
        missingSince = clock.now();
        searchAt = missingSince;
        countAt = missingSince;
    }

    @Override
    public Optional<List<ProbedService>> services() {
        String dnsService = dnsService();
        return probed(dnsService, Frontend.Protocol.UDP)
                .flatMap(dns -> probed(config.probeService().orElse(dnsService), Frontend.Protocol.TCP)
                        .map(tcp -> Stream.concat(dns.stream(), tcp.stream()).toList()));
    }

    @Override
    public Optional<String> unprobeable() {
        String dnsService = dnsService();
        return unprobeable(dnsService, Frontend.Protocol.UDP, "dns.service")
                .or(() -> unprobeable(
                        config.probeService().orElse(dnsService), Frontend.Protocol.TCP, "watch.probeService"));
    }

    private String dnsService() {
        return config.dnsService().orElseGet(cache::clusterDns);
    }

    private Optional<String> unprobeable(String service, Frontend.Protocol protocol, String value) {
        return probed(service, protocol)
                .filter(List::isEmpty)
                .map(_ ->
                        "There is no Service %s with a ClusterIP and a %s port that can be probed. Set the chart's %s."
                                .formatted(service, protocol, value));
    }

    private Optional<List<ProbedService>> probed(String service, Frontend.Protocol protocol) {
        return cache.routesOf(service).map(routes -> ProbedService.of(routes, protocol, cache.localEndpoints(service)));
    }

    @Override
    public Optional<Probes> probes() {
        if (probes != null && !probes.alive()) {
            probes.close();
            probes = null;
            missingSince = clock.now();
        }
        if (probes == null && clock.now() - searchAt >= 0) {
            searchAt = clock.now() + Math.min(clock.since(missingSince).toNanos() / 4, LONGEST_SEARCH_DELAY.toNanos());
            probes = config.podNetworkNamespace()
                    .map(file -> open(file.toString(), () -> Optional.of(PodNetwork.at(file))))
                    .orElseGet(this::search)
                    .orElse(null);
        }
        return Optional.ofNullable(probes);
    }

    private Optional<KernelProbes> search() {
        // With this version the API server answers from its cache, which it indexes by node.
        ListOptions cached = new ListOptionsBuilder().withResourceVersion("0").build();
        pod = client
                .pods()
                .inNamespace(config.namespace())
                .withLabels(Names.labels(COMPONENT))
                .withField("spec.nodeName", config.node())
                .list(cached)
                .getItems()
                .stream()
                .filter(each -> !each.isMarkedForDeletion()
                        && !each.getStatus().getPodIPs().isEmpty())
                .findFirst()
                .orElse(null);
        return Optional.ofNullable(pod)
                .flatMap(found -> Pods.runningContainer(found)
                        .flatMap(container ->
                                open(DiagnosisInput.qualifiedNameOf(found), () -> PodNetwork.ofContainer(container))));
    }

    private Optional<KernelProbes> open(String name, Supplier<Optional<PodNetwork>> network) {
        return network.get().map(opened -> new KernelProbes(config, proxies, name, opened, network));
    }

    @Override
    public int nodes() {
        if (clock.now() - countAt >= 0) {
            int count = countNodes();
            nodes = count > 0 ? count : nodes;
            countAt = clock.now() + (count > 0 ? NODE_COUNT_AGE : LONGEST_SEARCH_DELAY).toNanos();
        }
        return nodes;
    }

    /** 0 if that is not known yet. */
    private int countNodes() {
        try {
            DaemonSet set = client.apps()
                    .daemonSets()
                    .inNamespace(config.namespace())
                    .withName("flushpoint-" + COMPONENT)
                    .get();
            return set == null ? 0 : set.getStatus().getDesiredNumberScheduled();
        } catch (KubernetesClientException e) {
            LOG.warnf("Could not count the nodes, so the probes keep their interval: %s", e.getMessage());
            return 0;
        }
    }

    @Override
    public boolean changedWithin(Duration time, String service) {
        return !cache.quietFor(service, time);
    }

    @Override
    public boolean confirms(String service) {
        return cache.confirms(service);
    }

    @Override
    public Optional<Denial> denial(ProbedService probed, InetSocketAddress backend) {
        String[] name = probed.name().split("/", 2);
        Map<String, ClientInput.NamespaceInput> namespaces = Stream.of(config.namespace(), name[0])
                .distinct()
                .collect(Collectors.toMap(
                        namespace -> namespace, namespace -> ClientInputReader.namespace(client, namespace)));
        Pod from = pod;
        if (from == null) {
            return Optional.empty();
        }
        String protocol = probed.frontend().protocol().name();
        return client.services().inNamespace(name[0]).withField("metadata.name", name[1]).list().getItems().stream()
                .findFirst()
                .flatMap(service -> new PolicyEvaluator(namespaces).denial(from, service, backend, protocol))
                .map(text -> new Denial(text, lastWrite(namespaces.values()).until(Instant.now())));
    }

    private static Instant lastWrite(Collection<ClientInput.NamespaceInput> namespaces) {
        return namespaces.stream()
                .flatMap(namespace -> namespace.policies().stream())
                .map(NetworkPolicy::getMetadata)
                .flatMap(metadata -> Stream.concat(
                        Stream.of(metadata.getCreationTimestamp()),
                        metadata.getManagedFields().stream().map(ManagedFieldsEntry::getTime)))
                .filter(Objects::nonNull)
                .map(Instant::parse)
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    /** Names sort by pool, so the first page of a list might hold only nodes that are cut off together. */
    @Override
    public List<Condition> peers(ProbedService service) {
        var nodes = client.resources(NodeDataplane.class);
        Set<String> names = Stream.concat(
                        shuffled(cache.nodesOf(service.name())).limit(PEERS / 2), shuffled(cache.nodesOf(null)))
                .distinct()
                .limit(PEERS)
                .collect(Collectors.toSet());
        List<NodeDataplane> peers = new ArrayList<>();
        names.forEach(name -> Optional.ofNullable(nodes.withName(name).get()).ifPresent(peers::add));
        if (names.size() < PEERS) {
            ListOptions more =
                    new ListOptionsBuilder().withLimit(PEERS - names.size() + 1).build();
            Set<String> known = Sets.union(names, Set.of(config.node()));
            nodes.list(more).getItems().stream()
                    .filter(other -> !known.contains(DiagnosisInput.nameOf(other)))
                    .forEach(peers::add);
        }
        return peers.stream()
                .flatMap(other ->
                        other.getStatus().asOf(Instant.now()).condition(ConditionType.ServicesReachable).stream())
                .toList();
    }

    private Stream<String> shuffled(Set<String> nodes) {
        List<String> others = new ArrayList<>(Sets.difference(nodes, Set.of(config.node())));
        Collections.shuffle(others);
        return others.stream();
    }
}
