package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the kernel's counters on this node and in the inspection's pods, when it is made and again for its accounts.
 */
final class KernelCounters implements AutoCloseable {
    private static final Pattern OF_INTEREST = Pattern.compile(
            "TcpExt(ListenOverflows|TCPReqQFullDrop|TCPBacklogDrop)|TcpRetransSegs|Udp6?(Rcv|Snd)bufErrors");
    private static final int MOST_BACKENDS = 50;

    private final MonotonicClock clock;
    private final long start;
    private final List<Namespace> all = new ArrayList<>();

    /** @param pod null for the node */
    private record Namespace(
            @Nullable String pod,
            PodNetwork network,
            NetworkStack stack,
            Map<String, Long> before,
            List<Qdisc> qdiscs) {}

    KernelCounters(NodeInspectionSpec spec, PacketSpec packets, InspectionContext context) {
        clock = context.clock();
        start = clock.now();
        Map<String, String> containers = new LinkedHashMap<>();
        Optional.ofNullable(packets.client()).ifPresent(client -> containers.put(client.pod(), client.containerId()));
        packets.backends().stream()
                .filter(backend -> backend.containerId() != null)
                .limit(MOST_BACKENDS)
                .forEach(backend -> containers.put(
                        spec.service().namespace() + "/" + backend.pod(), requireNonNull(backend.containerId())));
        try {
            add(null, PodNetwork.ofNode());
            containers.forEach(
                    (pod, container) -> context.pods().open(container).ifPresent(network -> add(pod, network)));
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private void add(@Nullable String pod, PodNetwork network) {
        Namespace namespace =
                new Namespace(pod, network, new NetworkStack(network.namespace()), new TreeMap<>(), new ArrayList<>());
        all.add(namespace);
        namespace.before.putAll(read(namespace));
        namespace.qdiscs.addAll(namespace.stack.qdiscs());
    }

    private static Map<String, Long> read(Namespace namespace) {
        Map<String, Long> tcp = namespace.stack.counters();
        Map<String, Long> counters = new TreeMap<>(Maps.filterKeys(tcp, OF_INTEREST.asMatchPredicate()::test));
        counters.put("interface drops", namespace.stack.interfaceDrops());
        if (namespace.pod == null) {
            Conntrack.errors().forEach((name, count) -> counters.put("conntrack " + name, count));
            counters.put("neighbour table_fulls", namespace.stack.neighbourTableFulls());
        } else {
            counters.put(
                    KernelAccount.STRAY_RESETS,
                    tcp.getOrDefault("TcpOutRsts", 0L)
                            - tcp.getOrDefault("TcpExtTCPAbortOnData", 0L)
                            - tcp.getOrDefault("TcpExtTCPAbortOnClose", 0L));
        }
        return counters;
    }

    /** The node's comes first. */
    List<KernelAccount> accounts() {
        Namespace node = all.getFirst();
        List<Qdisc> onNode = Qdisc.between(node.qdiscs, node.stack.qdiscs()).toList();
        return all.stream()
                .map(namespace -> {
                    Map<String, Long> rose = read(namespace);
                    rose.replaceAll((name, now) -> now - namespace.before.getOrDefault(name, now));
                    List<Qdisc> own = namespace.pod == null
                            ? onNode
                            : Qdisc.between(namespace.qdiscs, namespace.stack.qdiscs())
                                    .toList();
                    rose.put(
                            "qdisc drops",
                            own.stream().mapToLong(Qdisc::withheld).sum());
                    rose.values().removeIf(rise -> rise <= 0);
                    return new KernelAccount(
                            namespace.pod,
                            rose,
                            namespace.network.host()
                                    ? List.of()
                                    : Stream.concat(
                                                    shapers(own, namespace.stack, _ -> true),
                                                    shapers(
                                                            onNode,
                                                            node.stack,
                                                            link -> isOtherEnd(link, namespace.stack)))
                                            .toList(),
                            null,
                            List.of());
                })
                .toList();
    }

    private static boolean isOtherEnd(Link outer, NetworkStack pod) {
        return pod.link(outer.peer())
                .filter(inner -> inner.kind().equals("veth") && inner.peer() == outer.index())
                .isPresent();
    }

    private Stream<KernelAccount.Shaper> shapers(List<Qdisc> qdiscs, NetworkStack stack, Predicate<Link> where) {
        long millis = Math.max(1, Duration.ofNanos(clock.now() - start).toMillis());
        return qdiscs.stream()
                .filter(qdisc -> qdisc.shapes()
                        && qdisc.delayed() + qdisc.withheld() > 0
                        && stack.link(qdisc.device()).filter(where).isPresent())
                .map(qdisc -> new KernelAccount.Shaper(
                        Text.printable("%s on %s".formatted(qdisc.kind(), stack.linkName(qdisc.device()))),
                        qdisc.delayed() + qdisc.withheld(),
                        qdisc.sent() * 8_000 / millis));
    }

    @Override
    public void close() {
        all.forEach(namespace -> {
            namespace.stack.close();
            namespace.network.close();
        });
    }
}
