package dev.flushpoint.cli.audit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.cli.audit.ClusterState.NodeState;
import dev.flushpoint.results.Wording;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The experiments that test a cluster: a flush and a load on conntrack, on one opted-in node for each kind of
 * kube-proxy.
 */
public final class GameDay {
    private static final long LEAST_LOAD = 10_000;

    private GameDay() {}

    /**
     * One experiment.
     *
     * @param verb the plugin's command for its kind
     * @param accident what it stands for, in words for a reader who is no engineer
     * @param figure what its figure means, with a place for the value
     */
    public record Step(
            Class<? extends Experiment<?, ?>> kind,
            String verb,
            String accident,
            String figure,
            String node,
            String plan,
            ObjectNode spec) {}

    public static List<Step> of(ClusterState cluster) {
        Map<String, NodeState> oneOfEach = new TreeMap<>();
        cluster.nodes().stream()
                .filter(node -> node.optedIn()
                        && node.status().proxy() != null
                        && !node.status().agentIsAway())
                .forEach(node -> oneOfEach.putIfAbsent(Wording.proxy(requireNonNull(node.proxy())), node));
        return oneOfEach.values().stream()
                .flatMap(node -> Stream.of(flush(cluster, node), pressure(node)))
                .toList();
    }

    /** Where nothing would repair the rules, a short outage shows that as well as a long one. */
    private static Step flush(ClusterState cluster, NodeState node) {
        ObjectNode spec = on(node).put("flush", "Rules");
        boolean repairs = Boolean.TRUE.equals(node.status().automaticRepair());
        boolean heals = !repairs && NodeRisks.prediction(cluster, node).heals() == Prediction.Heals.WithinSyncPeriod;
        if (!heals) {
            spec.put("recoverWithin", "5s").put("maxOutage", "6s").put("testRepair", repairs);
        }
        return new Step(
                kind("ruleFlush"),
                "flush",
                "A node loses its routing rules, as in a firewall reload",
                "Services were down for %s",
                node.name(),
                "flush kube-proxy's rules. Its Services are down %s"
                        .formatted(
                                repairs
                                        ? "until the automatic repair, for about 6s at most"
                                        : heals ? "until kube-proxy's next sync" : "for about 6s"),
                spec);
    }

    private static Step pressure(NodeState node) {
        long load = Math.max(LEAST_LOAD, NodeRisks.peak(node));
        return new Step(
                kind("conntrackPressure"),
                "pressure",
                "A node gets a surge of %d connections".formatted(load),
                "%s new connections failed",
                node.name(),
                "add %d conntrack entries for 5s, which is at least the week's peak again. New connections fail if they do not fit"
                        .formatted(load),
                on(node).put("addEntries", load).put("duration", "5s"));
    }

    private static ObjectNode on(NodeState node) {
        ObjectNode spec = JsonNodeFactory.instance.objectNode();
        spec.withObject("/nodes").putArray("names").add(node.name());
        return spec;
    }

    private static Class<? extends Experiment<?, ?>> kind(String templateField) {
        return Kinds.ofTemplate(Map.of(templateField, "")).orElseThrow();
    }
}
