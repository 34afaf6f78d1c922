package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.proxy.UnknownRules;
import dev.flushpoint.agent.watch.drift.DriftClassifier.PendingDifference;
import dev.flushpoint.api.node.Incident;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the latest comparison shows, with all that has been confirmed of it since.
 *
 * @param undecided the differences that may be updates in flight
 * @param overdue whether one of those has lasted too long for that, and the API server has not confirmed it
 * @param seenAt when the kernel was in the compared state
 */
record Findings(
        @Nullable ConfirmedDrift drift,
        List<PendingDifference> undecided,
        boolean overdue,
        UnknownRules unknownRules,
        long seenAt) {
    static final Findings NONE = new Findings(null, List.of(), false, UnknownRules.NONE, 0);

    Optional<ConfirmedDrift> loss() {
        return Optional.ofNullable(drift).filter(found -> found.cause() == Incident.Cause.RulesLost);
    }

    /** True if no difference could be a loss of rules, so that the rules are safe for a repair to restore. */
    boolean nothingLost() {
        return loss().isEmpty() && undecided.stream().noneMatch(pending -> pending.cause() == Incident.Cause.RulesLost);
    }
}
