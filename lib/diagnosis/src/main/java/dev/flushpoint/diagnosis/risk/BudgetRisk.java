package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Selectors;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.util.ArrayList;
import java.util.List;

/** Finds pods with no disruption budget, and budgets that block every drain. */
public final class BudgetRisk extends Check {
    private final FindingType noDisruptionBudget = warning(
            "NoDisruptionBudget", "No disruption budget covers the pods, so a drain can take them all at once.");
    private final FindingType budgetBlocksDrains =
            warning("BudgetBlocksDrains", "A disruption budget allows no eviction even with every pod healthy.");

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<PodDisruptionBudget> budgets = input.budgets().stream()
                .filter(budget -> Selectors.matchesAny(budget.getSpec().getSelector(), input.staying()))
                .toList();
        int pods = input.staying().size();
        if (budgets.isEmpty() && pods > 1) {
            report.add(
                    noDisruptionBudget,
                    "none selects its " + pods + " pods",
                    "Add a PodDisruptionBudget with maxUnavailable: 1.");
        }
        List<String> blocking = new ArrayList<>();
        for (PodDisruptionBudget budget : budgets) {
            int wanted = budget.getStatus().getDesiredHealthy();
            int expected = budget.getStatus().getExpectedPods();
            if (expected > 0 && wanted >= expected) {
                blocking.add("%s wants %d of %d pods".formatted(DiagnosisInput.nameOf(budget), wanted, expected));
            }
        }
        report.add(budgetBlocksDrains, blocking, "Add a replica, or use maxUnavailable: 1.");
    }
}
