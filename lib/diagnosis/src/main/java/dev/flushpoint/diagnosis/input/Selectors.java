package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.NodeChoice.Operator;
import dev.flushpoint.api.NodeChoice.Requirement;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Label selectors, evaluated locally. */
public final class Selectors {
    private Selectors() {}

    /** A missing selector matches nothing, and an empty one everything. */
    public static boolean matchesAny(@Nullable LabelSelector selector, List<Pod> pods) {
        return pods.stream().anyMatch(pod -> matches(selector, pod.getMetadata().getLabels()));
    }

    static boolean matches(@Nullable LabelSelector selector, Map<String, String> labels) {
        if (selector == null) {
            return false;
        }
        List<Requirement> requirements = selector.getMatchExpressions().stream()
                .map(each -> new Requirement(each.getKey(), Operator.valueOf(each.getOperator()), each.getValues()))
                .toList();
        return new NodeChoice.Selector(selector.getMatchLabels(), requirements).matches(labels);
    }
}
