package dev.flushpoint.diagnosis;

import dev.flushpoint.diagnosis.risk.BudgetRisk;
import dev.flushpoint.diagnosis.risk.StaleAddressRisk;
import java.util.Map;
import java.util.Set;

/**
 * What a diagnosis had no means to see.
 *
 * @param whyNoNode the reason to give if no node was asked
 * @param unreadable by a check's name, why its objects could not all be read
 * @param unanswered by node, why the node gave no answer
 * @param dispensable the nodes whose missing answer does not make the result Unknown
 */
public record Gaps(
        String whyNoNode, Map<String, String> unreadable, Map<String, String> unanswered, Set<String> dispensable) {
    /** The name of the check that reads PodDisruptionBudgets. */
    public static final String BUDGETS = BudgetRisk.class.getSimpleName();

    /** The name of the check that reads all of the namespace's pods. */
    public static final String OTHER_PODS = StaleAddressRisk.class.getSimpleName();
}
