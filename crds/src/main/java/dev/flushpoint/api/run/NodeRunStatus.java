package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.pressure.PressureReport;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the agent did and measured. It holds facts; the operator makes the verdict. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record NodeRunStatus(
        @JsonPropertyDescription("Pending until an agent claims the run.")
        Phase phase,

        @JsonPropertyDescription("Why the run ended.") @Nullable
        Ending ending,

        @JsonPropertyDescription("The longest that the agent expects the run to take.")
        long plannedMillis,

        @JsonPropertyDescription("Accepted, SteadyState, Injected and Restored, for this node.")
        List<Condition> conditions,

        @JsonPropertyDescription("What happened when.") List<Step> timeline,

        @JsonPropertyDescription("The kube-proxy that runs on the node.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("A flush's plan and measurements.") @Nullable
        FlushReport flush,

        @JsonPropertyDescription("A pressure's plan and measurements.") @Nullable
        PressureReport pressure,

        @JsonInclude(JsonInclude.Include.NON_EMPTY) @JsonPropertyDescription("What a witness saw of each trial.")
        List<Sighting> sightings) {

    public static final NodeRunStatus UNCLAIMED =
            new NodeRunStatus(Phase.Pending, null, 0, List.of(), List.of(), null, null, null, List.of());

    public NodeRunStatus {
        phase = requireNonNullElse(phase, Phase.Pending);
        conditions = requireNonNullElse(conditions, List.of());
        timeline = requireNonNullElse(timeline, List.of());
        sightings = requireNonNullElse(sightings, List.of());
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    /** Whether the run is over and its node is free for another fault. */
    public boolean settled() {
        return phase == Phase.Completed && Condition.holds(conditions, ConditionType.Restored);
    }

    public long count(Step.Kind kind) {
        return timeline.stream().filter(step -> step.kind() == kind).count();
    }

    public NodeRunStatus with(Sighting sighting) {
        return new NodeRunStatus(
                phase,
                ending,
                plannedMillis,
                conditions,
                timeline,
                proxy,
                flush,
                pressure,
                Stream.concat(sightings.stream(), Stream.of(sighting)).toList());
    }

    public NodeRunStatus in(Phase next) {
        return new NodeRunStatus(next, ending, plannedMillis, conditions, timeline, proxy, flush, pressure, sightings);
    }

    public NodeRunStatus with(Ending reached) {
        return new NodeRunStatus(
                phase, reached, plannedMillis, conditions, timeline, proxy, flush, pressure, sightings);
    }

    public NodeRunStatus with(FlushReport report) {
        return new NodeRunStatus(
                phase, ending, plannedMillis, conditions, timeline, proxy, report, pressure, sightings);
    }

    public NodeRunStatus with(PressureReport report) {
        return new NodeRunStatus(phase, ending, plannedMillis, conditions, timeline, proxy, flush, report, sightings);
    }

    public NodeRunStatus with(Step step) {
        List<Step> longer = Stream.concat(timeline.stream(), Stream.of(step)).toList();
        return new NodeRunStatus(phase, ending, plannedMillis, conditions, longer, proxy, flush, pressure, sightings);
    }

    public NodeRunStatus with(Condition.Claim claim, Instant now) {
        // A NodeRun's spec never changes, so its conditions all describe the first generation.
        List<Condition> changed = Stream.concat(
                        conditions.stream()
                                .filter(other ->
                                        !other.type().equals(claim.type().name())),
                        Stream.of(claim.after(conditions, 1, now)))
                .toList();
        return new NodeRunStatus(phase, ending, plannedMillis, changed, timeline, proxy, flush, pressure, sightings);
    }

    public NodeRunStatus planned(Duration longest, @Nullable ProxyInfo found) {
        return new NodeRunStatus(
                phase, ending, longest.toMillis(), conditions, timeline, found, flush, pressure, sightings);
    }

    /** The end of a run that injected nothing. */
    public NodeRunStatus untouched(Ending reached, Instant now) {
        NodeRunStatus status = in(Phase.Completed).with(reached);
        if (condition(ConditionType.Accepted).isEmpty()) {
            status = status.with(
                    new Condition.Claim(
                            ConditionType.Accepted, Condition.Status.False, reached.reason(), reached.message()),
                    now);
        }
        return status.with(
                        new Condition.Claim(
                                ConditionType.Injected,
                                Condition.Status.False,
                                reached.reason(),
                                "Nothing was injected."),
                        now)
                .with(
                        new Condition.Claim(
                                ConditionType.Restored,
                                Condition.Status.True,
                                Reason.NothingTouched,
                                "Nothing was touched."),
                        now);
    }
}
