package dev.flushpoint.operator.node;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.operator.kube.Events.EventDraft;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Builds the Events for a NodeDataplane's status. Incidents that an experiment caused get none. */
final class IncidentEvents {
    /** Shorter than an Event's time to live, so that a new leader does not write an expired Event again. */
    private static final Duration MAX_AGE = Duration.ofMinutes(30);

    private IncidentEvents() {}

    static List<EventDraft> of(DataplaneStatus status, Instant now) {
        Predicate<String> recent = time -> Instant.parse(time).plus(MAX_AGE).isAfter(now);
        List<EventDraft> drafts = new ArrayList<>();
        for (Incident incident : status.incidents().reversed()) {
            if (incident.experiment() == null && recent.test(incident.startedAt())) {
                drafts.add(new EventDraft(
                        incident.startedAt(), true, incident.cause().name(), incident.describe()));
            }
            if (incident.experiment() == null
                    && incident.endedAt() != null
                    && incident.endedBy() != null
                    && incident.endedBy() != Incident.EndedBy.Superseded
                    && recent.test(incident.endedAt())) {
                drafts.add(new EventDraft(
                        incident.startedAt() + " ended",
                        false,
                        Reason.InSync.name(),
                        "The Service rules match the API again, after %s (ended by: %s)."
                                .formatted(
                                        Durations.about(Duration.between(
                                                        Instant.parse(incident.startedAt()),
                                                        Instant.parse(incident.endedAt()))
                                                .toMillis()),
                                        incident.endedBy())));
            }
        }
        status.conditions().stream()
                .filter(condition -> condition.status() == Condition.Status.False
                        && !condition.type().equals(ConditionType.RulesInSync.name())
                        && recent.test(condition.lastTransitionTime()))
                .forEach(condition -> drafts.add(new EventDraft(
                        condition.type() + condition.lastTransitionTime(),
                        true,
                        condition.reason(),
                        condition.message())));
        return drafts;
    }
}
