package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Verdict;
import java.util.List;

/**
 * The verdict on one node's measurements.
 *
 * @param recovered the Recovered condition
 * @param severity ranks nodes with the same verdict; higher is worse
 */
public record Evaluation(VerdictReason result, String summary, ConditionUpdate recovered, long severity) {
    public Verdict verdict() {
        return result.verdict();
    }

    /** Recovered and ObjectiveMet. */
    public List<ConditionUpdate> conditions() {
        return List.of(recovered, result.condition());
    }
}
