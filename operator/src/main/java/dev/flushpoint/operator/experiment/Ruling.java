package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Sighting;

/** A verdict on one node's measurements, with its reason. */
public record Ruling(Verdict verdict, Reason reason, String sentence) {
    public static boolean cutShort(NodeRun run) {
        Ending ending = run.getStatus().ending();
        return ending != null && ending.kind() == Ending.Kind.Aborted;
    }

    /** For an objective of no failure at all, which only probes that kept running can show. */
    public static Ruling noFailure(Sighting seen, String sentence) {
        return seen.uncertainMillis() == 0
                ? new Ruling(Verdict.Passed, Reason.WithinObjective, sentence)
                : new Ruling(
                        Verdict.Inconclusive,
                        Reason.Disturbed,
                        "%s The agent was paused for %s, and saw nothing meanwhile."
                                .formatted(sentence, Durations.about(seen.uncertainMillis())));
    }

    public Condition.Claim claim() {
        return new Condition.Claim(ConditionType.ObjectiveMet, verdict.objectiveMet(), reason, sentence);
    }
}
