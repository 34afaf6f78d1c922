package dev.flushpoint.agent.watch.repair;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.RepairAnswer;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The request to repair the node once that is waiting, and the answer to the latest. */
public final class RepairRequests {
    private static final Duration OLDEST = Duration.ofMinutes(5);

    private @Nullable String pending;
    private @Nullable RepairAnswer latest;

    /** @param earlier an earlier agent's last answer */
    public RepairRequests(@Nullable RepairAnswer earlier) {
        latest = earlier;
    }

    /** @param request null if it was withdrawn. A time that is long past was given while this agent was cut off. */
    public synchronized void set(@Nullable String request, Instant now) {
        pending = request;
        if (request != null && madeBefore(request, now.minus(OLDEST))) {
            refuse("The request is over %s old by the node's clock. Ask again.".formatted(Durations.format(OLDEST)));
        }
    }

    private static boolean madeBefore(String request, Instant time) {
        try {
            return Instant.parse(request).isBefore(time);
        } catch (DateTimeParseException writtenByHand) {
            return false;
        }
    }

    public synchronized Optional<String> pending() {
        return Optional.ofNullable(pending);
    }

    public synchronized @Nullable RepairAnswer latest() {
        return latest;
    }

    /**
     * @param repair what the repair did, if it ran
     * @param drift the cause of the drift that the check for this request found, if any
     */
    public synchronized void answer(String request, Optional<RepairResult> repair, Incident.@Nullable Cause drift) {
        if (repair.isPresent()) {
            answer(new RepairAnswer(
                    request, RepairAnswer.Outcome.Ran, repair.get().describe()));
        } else if (drift == null) {
            answer(new RepairAnswer(
                    request, RepairAnswer.Outcome.NotNeeded, "No rule is lost, so nothing was changed."));
        } else {
            answer(new RepairAnswer(
                    request,
                    RepairAnswer.Outcome.Refused,
                    drift == Incident.Cause.RulesLost
                            ? "An experiment has its fault in place. End it with 'kubectl flushpoint abort --all'."
                            : "The repair only puts back lost rules, and the cause here is " + drift + "."));
        }
    }

    /** Answers a waiting request when the rules cannot be checked. */
    public synchronized void refuse(String why) {
        if (pending != null) {
            answer(new RepairAnswer(pending, RepairAnswer.Outcome.Refused, why));
        }
    }

    private void answer(RepairAnswer answer) {
        latest = answer;
        pending = answer.request().equals(pending) ? null : pending;
    }
}
