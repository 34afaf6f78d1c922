package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Coverage;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRun;

/** A verdict on one node's measurements, with its reason. */
public record Ruling(Verdict verdict, Reason reason, String sentence) {
    public static boolean cutShort(NodeRun run) {
        Ending ending = run.getStatus().ending();
        return ending != null && ending.kind() == Ending.Kind.Aborted;
    }

    /** For an objective that a slow node could miss by itself. On a starved node that shows nothing about the fault. */
    public static Ruling missedUnlessStarved(NodeRun run, String sentence) {
        return run.getStatus().starved(0)
                ? new Ruling(Verdict.Inconclusive, Reason.Disturbed, "%s But %s.".formatted(sentence, starvation(run)))
                : new Ruling(Verdict.Failed, Reason.ObjectiveMissed, sentence);
    }

    public static String starvation(NodeRun run) {
        return "%s was starved of processor time, with %d runnable threads for each processor"
                .formatted(
                        run.getSpec().node(),
                        run.getStatus().coverage().stream()
                                .mapToInt(Coverage::runnablePerProcessor)
                                .max()
                                .orElse(0));
    }

    public Condition.Claim claim() {
        return new Condition.Claim(ConditionType.ObjectiveMet, verdict.objectiveMet(), reason, sentence);
    }
}
