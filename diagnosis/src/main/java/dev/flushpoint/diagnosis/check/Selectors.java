package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.NodeChoice;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Label selectors, evaluated locally. */
public final class Selectors {
    private Selectors() {}

    /** A missing selector matches nothing, and an empty one everything. */
    public static boolean matches(@Nullable LabelSelector selector, Map<String, String> labels) {
        return selector != null
                && new NodeChoice.Selector(
                                selector.getMatchLabels(),
                                selector.getMatchExpressions().stream()
                                        .map(each -> new NodeChoice.Requirement(
                                                each.getKey(),
                                                NodeChoice.Operator.valueOf(each.getOperator()),
                                                each.getValues()))
                                        .toList())
                        .matches(labels);
    }
}
