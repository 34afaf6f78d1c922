package dev.flushpoint.api.node;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One node's state. The agent writes it when it changes, and otherwise only for the heartbeat. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record DataplaneStatus(
        @JsonPropertyDescription("The agent's pod. While the pod is not Ready, every condition is Unknown.") @Nullable
        String agentPod,

        @JsonPropertyDescription("The kube-proxy that runs on the node.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("The conntrack table, as of its last notable change.") @Nullable
        ConntrackUse conntrack,

        @JsonPropertyDescription("RulesInSync, RulesStable, ProxyHealthy, ConntrackHealthy and ServicesReachable.")
        List<Condition> conditions,

        @JsonPropertyDescription(
                "The last 10 incidents of the rules, the last 10 of the probes, and the last 5 that experiments caused, newest first.")
        List<Incident> incidents,

        @JsonPropertyDescription(
                "When the agent last confirmed this status, which it does every 5 minutes. After 15 minutes, treat the conditions as Unknown.")
        @Nullable
        String lastHeartbeatTime,

        @JsonPropertyDescription(
                "The time of the older of the agent's last comparison of the rules and its last round of probes, as of its latest write of this status.")
        @Nullable
        String lastCheckTime,

        @JsonPropertyDescription("The answer to the latest value of the annotation " + Names.REPAIR + ".") @Nullable
        RepairAnswer repair,

        @JsonPropertyDescription("Whether the agent repairs lost rules by itself, which the chart's watch.repair sets.")
        @Nullable
        Boolean automaticRepair,

        @JsonPropertyDescription(
                "The mean time of kube-proxy's full syncs, to within a half. A change can wait this long.")
        @Nullable
        Long fullSyncMillis) {
    public static final Duration HEARTBEAT = Duration.ofMinutes(5);

    /** Leaves room for a missed heartbeat, and for clocks that differ. */
    private static final Duration STALE_AFTER = HEARTBEAT.multipliedBy(3);

    public static final DataplaneStatus EMPTY = DataplaneStatusBuilder.builder().build();

    public DataplaneStatus {
        conditions = requireNonNullElse(conditions, List.of());
        incidents = requireNonNullElse(incidents, List.of());
    }

    /** A copy with a new heartbeat. */
    public DataplaneStatus confirmed(Instant now, Optional<Instant> checkedAt) {
        Function<Instant, String> text =
                time -> time.truncatedTo(ChronoUnit.SECONDS).toString();
        return DataplaneStatusBuilder.builder(this)
                .lastHeartbeatTime(text.apply(now))
                .lastCheckTime(checkedAt.map(text).orElse(null))
                .build();
    }

    public boolean agentIsAway() {
        return conditions.stream().anyMatch(condition -> condition.reason().equals(Reason.AgentAway.name()));
    }

    /** The open incidents. The rules and the probes can each have one. */
    public Stream<Incident> openIncidents() {
        return incidents.stream().filter(incident -> incident.endedAt() == null);
    }

    /** The status to rely on at this time. Once the heartbeat has stopped, every condition is Unknown. */
    public DataplaneStatus asOf(Instant now) {
        if (conditions.stream().allMatch(condition -> condition.status() == Condition.Status.Unknown)
                || (lastHeartbeatTime != null
                        && Instant.parse(lastHeartbeatTime).plus(STALE_AFTER).isAfter(now))) {
            return this;
        }
        return unknown(
                Reason.AgentAway,
                lastHeartbeatTime == null
                        ? "The agent reports no heartbeat, so this status may be old. Upgrade the CRDs and the chart."
                        : "The agent last confirmed this status at %s. Check its pod, and the node's clock."
                                .formatted(lastHeartbeatTime),
                now);
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    /** A copy in which every condition is Unknown. */
    public DataplaneStatus unknown(Reason reason, String message, Instant now) {
        List<Condition> unknown = conditions.stream()
                .map(old -> new ConditionUpdate(
                                ConditionType.valueOf(old.type()), Condition.Status.Unknown, reason, message)
                        .after(conditions, old.observedGeneration(), now))
                .toList();
        return DataplaneStatusBuilder.builder(this).conditions(unknown).build();
    }
}
