package dev.flushpoint.results;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;
import java.util.Optional;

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

    /** Empty until the run has measured something. */
    public static Optional<Evaluation> of(NodeRun run) {
        return Explanation.ofMeasured(run).map(Explanation::evaluate);
    }
}
