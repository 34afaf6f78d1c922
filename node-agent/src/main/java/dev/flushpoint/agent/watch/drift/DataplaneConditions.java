package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.proxy.UnknownRules;
import dev.flushpoint.api.Condition.Status;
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
        boolean watchesDown,
        UnknownRules unknownRules) {
    private static final ConditionUpdate NOT_FOLLOWING = new ConditionUpdate(
            ConditionType.ProxyHealthy,
            Status.False,
            Reason.NotFollowing,
            "kube-proxy answers, but has not written changes that the API has. Check its connection to the API server.");

    List<ConditionUpdate> all() {
        Optional<Incident> open = incidents.open().filter(_ -> found && unknownReason == null);
        ConditionUpdate rules = open.map(DataplaneConditions::outOfSync).orElseGet(this::withoutIncident);
        ConditionUpdate stable = incidents.stability(Instant.now());
        if (rules.status() == Status.Unknown && stable.status() == Status.True) {
            stable = new ConditionUpdate(stable.type(), rules.status(), rules.reason(), rules.message());
        }
        boolean stalled = open.isPresent() && open.get().cause() == Incident.Cause.ProxyStalled;
        return List.of(rules, stable, stalled && health.status() == Status.True ? NOT_FOLLOWING : health);
    }

    private ConditionUpdate withoutIncident() {
        if (!found) {
            boolean mayRun = List.of(Reason.NotAnswering.name(), Reason.NotChecked.name())
                    .contains(health.reason());
            return unknown(mayRun ? Reason.NotChecked : Reason.NotApplicable, health.message());
        }
        if (unknownReason != null) {
            return unknown(Reason.NotChecked, unknownReason);
        }
        if (watchesDown) {
            return unknown(
                    Reason.NotChecked,
                    "The agent's watches of the API are down, so only a lost hook would be noticed.");
        }
        if (unknownRules.everyService()) {
            return unknown(Reason.NotChecked, unknownRules.describe().strip());
        }
        return new ConditionUpdate(
                ConditionType.RulesInSync,
                Status.True,
                Reason.InSync,
                "The kernel's Service rules match the API." + unknownRules.describe());
    }

    private static ConditionUpdate outOfSync(Incident open) {
        return new ConditionUpdate(
                ConditionType.RulesInSync, Status.False, open.cause().name(), open.describe());
    }

    private static ConditionUpdate unknown(Reason reason, String message) {
        return new ConditionUpdate(ConditionType.RulesInSync, Status.Unknown, reason, message);
    }
}
