package dev.flushpoint.agent.drift;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A node's conditions about its rules and its kube-proxy.
 *
 * @param found whether kube-proxy was found
 * @param unknownReason why RulesInSync is Unknown, or null if the rules have been checked
 * @param watchesDown whether the API watches have been down for longer than a reconnect takes
 */
record DataplaneConditions(
        boolean found,
        ConditionUpdate health,
        IncidentHistory incidents,
        @Nullable String unknownReason,
        boolean watchesDown) {
    List<ConditionUpdate> all() {
        Optional<Incident> open = incidents.open().filter(_ -> found && unknownReason == null);
        ConditionUpdate rules = open.map(incident -> new ConditionUpdate(
                        ConditionType.RulesInSync,
                        Condition.Status.False,
                        incident.cause().name(),
                        incident.describe()))
                .orElseGet(this::withoutIncident);
        ConditionUpdate stable = incidents.stability(Instant.now());
        boolean stalled = open.filter(incident -> incident.cause() == Incident.Cause.ProxyStalled)
                .isPresent();
        return List.of(
                rules,
                rules.status() == Condition.Status.Unknown && stable.status() == Condition.Status.True
                        ? new ConditionUpdate(stable.type(), rules.status(), rules.reason(), rules.message())
                        : stable,
                stalled && health.status() == Condition.Status.True
                        ? new ConditionUpdate(
                                ConditionType.ProxyHealthy,
                                Condition.Status.False,
                                Reason.NotFollowing,
                                "kube-proxy answers, but has not written changes that the API has. Check its connection to the API server.")
                        : health);
    }

    private ConditionUpdate withoutIncident() {
        if (!found) {
            return unknown(
                    health.reason().equals(Reason.NotAnswering.name()) ? Reason.NotChecked : Reason.NotApplicable,
                    health.message());
        }
        if (unknownReason != null) {
            return unknown(Reason.NotChecked, unknownReason);
        }
        return watchesDown
                ? unknown(
                        Reason.NotChecked,
                        "The agent's watches of the API are down, so only a lost hook would be noticed.")
                : new ConditionUpdate(
                        ConditionType.RulesInSync,
                        Condition.Status.True,
                        Reason.InSync,
                        "The kernel's Service rules match the API.");
    }

    private static ConditionUpdate unknown(Reason reason, String message) {
        return new ConditionUpdate(ConditionType.RulesInSync, Condition.Status.Unknown, reason, message);
    }
}
