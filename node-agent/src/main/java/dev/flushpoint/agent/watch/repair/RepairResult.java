package dev.flushpoint.agent.watch.repair;

import org.jspecify.annotations.Nullable;

/**
 * What a repair did.
 *
 * @param wrote whether a write succeeded in full
 * @param failure why a write failed, if one did; some of its rules may be back all the same
 */
public record RepairResult(boolean wrote, @Nullable String failure) {
    static final RepairResult NOTHING = new RepairResult(false, null);

    RepairResult and(RepairResult other) {
        return new RepairResult(wrote || other.wrote, failure == null ? other.failure : failure);
    }

    String describe() {
        String own = failure != null
                ? "The agent could not put all the rules back: %s.".formatted(failure.replaceFirst("\\.$", ""))
                : wrote
                        ? "The agent has put back the rules that it had."
                        : "The agent had no copy of the missing rules, and has written nothing.";
        return own + " It now tries to make kube-proxy write all its rules again.";
    }
}
