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
            if (incident.experiment() != null) {
                continue;
            }
            String start = incident.startedAt();
            String end = incident.endedAt();
            if (recent.test(start)) {
                drafts.add(new EventDraft(start, true, incident.cause().name(), incident.describe()));
            }
            Incident.EndedBy by = incident.endedBy();
            if (end != null && by != null && by != Incident.EndedBy.Superseded && recent.test(end)) {
                String after = Durations.about(
                        Instant.parse(start).until(Instant.parse(end)).toMillis());
                String message = "The Service rules match the API again, after %s (ended by: %s).".formatted(after, by);
                drafts.add(new EventDraft(start + " ended", false, Reason.InSync.name(), message));
            }
        }
        for (Condition each : Condition.without(status.conditions(), ConditionType.RulesInSync)) {
            String since = each.lastTransitionTime();
            if (each.status() == Condition.Status.False && recent.test(since)) {
                drafts.add(new EventDraft(each.type() + since, true, each.reason(), each.message()));
            }
        }
        return drafts;
    }
}
