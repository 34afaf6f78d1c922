package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRun;

/** A verdict on one node's measurements, with its reason. */
public record Ruling(Verdict verdict, Reason reason, String sentence) {
    public static boolean cutShort(NodeRun run) {
        Ending ending = run.getStatus().ending();
        return ending != null && ending.kind() == Ending.Kind.Aborted;
    }

    public Condition.Claim claim() {
        return new Condition.Claim(ConditionType.ObjectiveMet, verdict.objectiveMet(), reason, sentence);
    }
}
