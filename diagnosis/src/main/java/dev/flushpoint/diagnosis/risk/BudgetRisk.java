package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.DiagnosisInput;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.check.Selectors;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.util.ArrayList;
import java.util.List;

/** Finds pods with no disruption budget, and budgets that block every drain. */
public final class BudgetRisk extends Check {
    private static final FindingType NONE = FindingType.warning(
            "NoDisruptionBudget", "No disruption budget covers the pods, so a drain can take them all at once.");
    private static final FindingType BLOCKS = FindingType.warning(
            "BudgetBlocksDrains", "A disruption budget allows no eviction even with every pod healthy.");

    public BudgetRisk() {
        super(Source.Api, NONE, BLOCKS);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<PodDisruptionBudget> budgets = input.budgets().stream()
                .filter(budget -> Selectors.matchesAny(budget.getSpec().getSelector(), input.staying()))
                .toList();
        if (budgets.isEmpty() && input.staying().size() > 1) {
            report.add(
                    NONE,
                    "none selects its %d pods".formatted(input.staying().size()),
                    "Add a PodDisruptionBudget with maxUnavailable: 1.");
        }
        List<String> blocking = new ArrayList<>();
        for (PodDisruptionBudget budget : budgets) {
            int wanted = budget.getStatus().getDesiredHealthy();
            int pods = budget.getStatus().getExpectedPods();
            if (pods > 0 && wanted >= pods) {
                blocking.add("%s wants %d of %d pods".formatted(DiagnosisInput.nameOf(budget), wanted, pods));
            }
        }
        report.add(BLOCKS, blocking, "Add a replica, or use maxUnavailable: 1.");
    }
}
