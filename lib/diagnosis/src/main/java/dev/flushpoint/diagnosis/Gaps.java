package dev.flushpoint.diagnosis;

import dev.flushpoint.diagnosis.risk.BudgetRisk;
import dev.flushpoint.diagnosis.risk.StaleAddressRisk;
import java.util.Map;

/**
 * What a diagnosis had no means to see.
 *
 * @param whyNoNode the reason to give if no node was asked
 * @param unreadable by a check's name, why its objects could not all be read
 */
public record Gaps(String whyNoNode, Map<String, String> unreadable) {
    public static final Gaps NONE =
            new Gaps("no node was asked: spec.nodes matches none, or no agent is Ready", Map.of());

    /** The name of the check that reads PodDisruptionBudgets. */
    public static final String BUDGETS = BudgetRisk.class.getSimpleName();

    /** The name of the check that reads all of the namespace's pods. */
    public static final String OTHER_PODS = StaleAddressRisk.class.getSimpleName();
}
