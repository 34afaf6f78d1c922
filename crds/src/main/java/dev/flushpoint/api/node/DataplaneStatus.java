package dev.flushpoint.api.node;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** It is written only when it changes. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record DataplaneStatus(
        @JsonPropertyDescription("The agent's pod. While that is not Ready, every condition is Unknown.") @Nullable
        String agentPod,

        @JsonPropertyDescription("The kube-proxy that runs on the node.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("The conntrack table, as of its last notable change.") @Nullable
        ConntrackUse conntrack,

        @JsonPropertyDescription("RulesInSync, RulesStable, ProxyHealthy and ConntrackHealthy.")
        List<Condition> conditions,

        @JsonPropertyDescription("The last 10 incidents, and the last 5 that experiments caused, newest first.")
        List<Incident> incidents) {
    public static final DataplaneStatus EMPTY = new DataplaneStatus(null, null, null, List.of(), List.of());

    public DataplaneStatus {
        conditions = requireNonNullElse(conditions, List.of());
        incidents = requireNonNullElse(incidents, List.of());
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    /** The same, with nothing vouched for. */
    public DataplaneStatus unknown(Reason reason, String message, Instant now) {
        return new DataplaneStatus(
                agentPod,
                proxy,
                conntrack,
                conditions.stream()
                        .map(old -> new Condition.Claim(
                                        ConditionType.valueOf(old.type()), Condition.Status.Unknown, reason, message)
                                .after(conditions, old.observedGeneration(), now))
                        .toList(),
                incidents);
    }
}
