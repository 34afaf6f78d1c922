package dev.flushpoint.cli.base;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides, as the DaemonSet controller does, whether a node should get a pod of one of the chart's DaemonSets. */
public record Placement(PodSpec pod) {
    /** The taints that the controller lets every DaemonSet's pods tolerate. */
    private static final Set<String> ALWAYS_TOLERATED = Set.of(
            "node.kubernetes.io/not-ready:NoExecute",
            "node.kubernetes.io/unreachable:NoExecute",
            "node.kubernetes.io/disk-pressure:NoSchedule",
            "node.kubernetes.io/memory-pressure:NoSchedule",
            "node.kubernetes.io/pid-pressure:NoSchedule",
            "node.kubernetes.io/unschedulable:NoSchedule");

    private static final String TOLERATED_ON_HOST_NETWORK = "node.kubernetes.io/network-unavailable:NoSchedule";

    public static Placement of(DaemonSet set) {
        return new Placement(set.getSpec().getTemplate().getSpec());
    }

    /** Says what keeps the pod off the node, if anything does. */
    public Optional<String> excludes(Node node) {
        if (!node.getMetadata()
                .getLabels()
                .entrySet()
                .containsAll(pod.getNodeSelector().entrySet())) {
            return Optional.of("The chart's agent.nodeSelector does not match.");
        }
        List<NodeSelectorTerm> terms = Optional.ofNullable(pod.getAffinity())
                .map(Affinity::getNodeAffinity)
                .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
                .map(NodeSelector::getNodeSelectorTerms)
                .orElse(List.of());
        if (!terms.isEmpty()
                && terms.stream().allMatch(term -> unmet(term, node).isPresent())) {
            return unmet(terms.getFirst(), node).map("The agents' affinity leaves out a node with %s."::formatted);
        }
        return Optional.ofNullable(node.getSpec()).map(NodeSpec::getTaints).orElse(List.of()).stream()
                .filter(taint -> !taint.getEffect().equals("PreferNoSchedule") && !tolerates(taint))
                .map(taint -> "The chart's agent.tolerations do not cover the taint %s.".formatted(nameOf(taint)))
                .findFirst();
    }

    /** The label or field by which the node fails the term. */
    private static Optional<String> unmet(NodeSelectorTerm term, Node node) {
        return Stream.concat(
                        unmet(term.getMatchExpressions(), node.getMetadata().getLabels()),
                        unmet(
                                term.getMatchFields(),
                                Map.of("metadata.name", node.getMetadata().getName())))
                .findFirst();
    }

    private static Stream<String> unmet(List<NodeSelectorRequirement> requirements, Map<String, String> values) {
        return requirements.stream()
                .filter(each -> !meets(values.get(each.getKey()), each))
                .map(NodeSelectorRequirement::getKey)
                .map(key -> values.containsKey(key) ? key + "=" + values.get(key) : "no label " + key);
    }

    private static boolean meets(@Nullable String value, NodeSelectorRequirement wanted) {
        return switch (wanted.getOperator()) {
            case "In" -> value != null && wanted.getValues().contains(value);
            case "NotIn" -> value == null || !wanted.getValues().contains(value);
            case "Exists" -> value != null;
            case "DoesNotExist" -> value == null;
            case "Gt" -> exceeds(value, wanted.getValues().getFirst());
            case "Lt" -> exceeds(wanted.getValues().getFirst(), value);
            default -> false;
        };
    }

    private static boolean exceeds(@Nullable String larger, @Nullable String smaller) {
        try {
            return larger != null && smaller != null && Long.parseLong(larger) > Long.parseLong(smaller);
        } catch (NumberFormatException notANumber) {
            return false;
        }
    }

    private boolean tolerates(Taint taint) {
        return ALWAYS_TOLERATED.contains(nameOf(taint))
                || (Boolean.TRUE.equals(pod.getHostNetwork()) && nameOf(taint).equals(TOLERATED_ON_HOST_NETWORK))
                || pod.getTolerations().stream().anyMatch(toleration -> covers(toleration, taint));
    }

    private static boolean covers(Toleration toleration, Taint taint) {
        return emptyOr(toleration.getKey(), taint.getKey())
                && emptyOr(toleration.getEffect(), taint.getEffect())
                && ("Exists".equals(toleration.getOperator())
                        || requireNonNullElse(toleration.getValue(), "")
                                .equals(requireNonNullElse(taint.getValue(), "")));
    }

    private static boolean emptyOr(@Nullable String given, String wanted) {
        return given == null || given.isEmpty() || given.equals(wanted);
    }

    private static String nameOf(Taint taint) {
        return taint.getKey() + ":" + taint.getEffect();
    }
}
