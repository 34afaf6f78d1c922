package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import java.util.stream.IntStream;

/** A verdict on one node's measurements, with its reason. */
public record VerdictReason(Verdict verdict, Reason reason, String sentence) {
    public static VerdictReason disturbed(String sentence) {
        return new VerdictReason(Verdict.Inconclusive, Reason.Disturbed, sentence);
    }

    public static boolean cutShort(NodeRun run) {
        Termination ending = run.getStatus().ending();
        return ending != null && ending.kind() == Termination.Kind.Aborted;
    }

    /** Failed, or Inconclusive if the node lacked CPU time and so could have missed the objective without the fault. */
    public static VerdictReason missedUnlessStarved(NodeRun run, String sentence) {
        return run.getStatus().starved(0)
                ? disturbed("%s But %s.".formatted(sentence, starvation(run)))
                : new VerdictReason(Verdict.Failed, Reason.ObjectiveMissed, sentence);
    }

    public static String starvation(NodeRun run) {
        IntStream runnable = run.getStatus().coverage().stream().mapToInt(ProbeCoverage::runnablePerProcessor);
        return "%s was starved of processor time, with %d runnable threads for each processor"
                .formatted(run.getSpec().node(), runnable.max().orElse(0));
    }

    public static String failures(NodeRun run, long failed, long attempts) {
        String service = run.getSpec().service().qualifiedName();
        return "%d of %d new connections to %s failed".formatted(failed, attempts, service);
    }

    public ConditionUpdate condition() {
        return new ConditionUpdate(ConditionType.ObjectiveMet, verdict.objectiveMet(), reason, sentence);
    }
}
