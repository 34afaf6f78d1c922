package dev.flushpoint.results;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;

/** A verdict on one node's measurements, with its reason. */
public record VerdictReason(Verdict verdict, Reason reason, String sentence) {
    static VerdictReason passed(String sentence) {
        return new VerdictReason(Verdict.Passed, Reason.WithinObjective, sentence);
    }

    static VerdictReason failed(String sentence) {
        return new VerdictReason(Verdict.Failed, Reason.ObjectiveMissed, sentence);
    }

    static VerdictReason aborted(String sentence) {
        return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, sentence);
    }

    static VerdictReason noEffect(String sentence) {
        return new VerdictReason(Verdict.Inconclusive, Reason.NoEffect, sentence);
    }

    public static VerdictReason disturbed(String sentence) {
        return new VerdictReason(Verdict.Inconclusive, Reason.Disturbed, sentence);
    }

    ConditionUpdate condition() {
        return new ConditionUpdate(ConditionType.ObjectiveMet, verdict.objectiveMet(), reason, sentence);
    }
}
