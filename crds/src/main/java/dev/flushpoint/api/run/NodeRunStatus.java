package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskReport;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.rollout.RolloutReport;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the agent did and measured. It holds facts; the operator makes the verdict. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record NodeRunStatus(
        @JsonPropertyDescription("Pending until an agent claims the run.")
        Phase phase,

        @JsonPropertyDescription("Why the run ended.") @Nullable
        Termination ending,

        @JsonPropertyDescription("The longest that the agent expects the run to take.")
        long plannedMillis,

        @JsonPropertyDescription("Accepted, SteadyState, Injected and Restored, for this node.")
        List<Condition> conditions,

        @JsonPropertyDescription("What happened when.") List<TimelineEvent> timeline,

        @JsonPropertyDescription("The kube-proxy that runs on the node.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("A flush's plan and measurements.") @Nullable
        FlushReport flush,

        @JsonPropertyDescription("A pressure's plan and measurements.") @Nullable
        PressureReport pressure,

        @JsonPropertyDescription("An outage's measurements.") @Nullable
        OutageReport outage,

        @JsonPropertyDescription("A rollout's measurements.") @Nullable
        RolloutReport rollout,

        @JsonPropertyDescription("A churn's measurements.") @Nullable
        ChurnReport churn,

        @JsonInclude(JsonInclude.Include.NON_EMPTY) @JsonPropertyDescription("What a witness saw of each trial.")
        List<ProbeSummary> sightings,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("Each trial's probes over time. The running trial is updated once a second.")
        List<ProbeHistory> recordings,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("How well each finished trial was observed.")
        List<ProbeCoverage> coverage,

        @JsonPropertyDescription("The check that the fault restarts no container.") @Nullable
        RestartCheck restarts) {

    public static final NodeRunStatus UNCLAIMED = NodeRunStatusBuilder.builder().build();

    public NodeRunStatus {
        phase = requireNonNullElse(phase, Phase.Pending);
        conditions = requireNonNullElse(conditions, List.of());
        timeline = requireNonNullElse(timeline, List.of());
        sightings = requireNonNullElse(sightings, List.of());
        recordings = requireNonNullElse(recordings, List.of());
        coverage = requireNonNullElse(coverage, List.of());
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    /** Whether the run is over and its node is free for another fault. */
    public boolean settled() {
        return phase == Phase.Completed && Condition.holds(conditions, ConditionType.Restored);
    }

    public long count(TimelineEvent.Kind kind) {
        return timeline.stream().filter(step -> step.kind() == kind).count();
    }

    public NodeRunStatus with(ProbeSummary summary) {
        return copy().sightings(append(sightings, summary)).build();
    }

    /** @param trial counted from 0 */
    public NodeRunStatus with(int trial, ProbeHistory recording) {
        return copy().recordings(Stream.concat(recordings.stream().limit(trial), Stream.of(recording))
                        .toList())
                .build();
    }

    public NodeRunStatus with(ProbeCoverage trial) {
        return copy().coverage(append(coverage, trial)).build();
    }

    public NodeRunStatus with(RestartCheck check) {
        return copy().restarts(check).build();
    }

    /** Whether the node was starved of processor time in a trial, counted from 0. */
    public boolean starved(int trial) {
        return trial < coverage.size() && coverage.get(trial).starved();
    }

    /** The highest loss in any trial's baseline. */
    public BaselineLoss baselineLoss() {
        return coverage.stream().map(ProbeCoverage::loss).reduce(BaselineLoss.NONE, BaselineLoss::orHigher);
    }

    public NodeRunStatus withConditions(List<Condition> replaced) {
        return copy().conditions(replaced).build();
    }

    public NodeRunStatus in(Phase next) {
        return copy().phase(next).build();
    }

    public NodeRunStatus with(Termination reached) {
        return copy().ending(reached).build();
    }

    /** The measurements of the run's kind, once there are some. */
    public Optional<TaskReport> report() {
        return Stream.of(flush, pressure, outage, rollout, churn)
                .<TaskReport>flatMap(Stream::ofNullable)
                .findFirst();
    }

    public NodeRunStatus with(TaskReport report) {
        return copy().flush(report instanceof FlushReport own ? own : null)
                .pressure(report instanceof PressureReport own ? own : null)
                .outage(report instanceof OutageReport own ? own : null)
                .rollout(report instanceof RolloutReport own ? own : null)
                .churn(report instanceof ChurnReport own ? own : null)
                .build();
    }

    public NodeRunStatus with(TimelineEvent step) {
        return copy().timeline(append(timeline, step)).build();
    }

    public NodeRunStatus with(ConditionUpdate update, Instant now) {
        // A NodeRun's spec never changes, so its conditions all describe the first generation.
        return withConditions(Condition.with(conditions, update, 1, now));
    }

    public NodeRunStatus planned(Duration longest, @Nullable ProxyInfo found) {
        return copy().plannedMillis(longest.toMillis()).proxy(found).build();
    }

    private static <T> List<T> append(List<T> list, T last) {
        return Stream.concat(list.stream(), Stream.of(last)).toList();
    }

    private NodeRunStatusBuilder copy() {
        return NodeRunStatusBuilder.builder(this);
    }

    /** The final status of a run whose end was not observed, so that its node is not known to be clean. */
    public NodeRunStatus unobserved(Termination reached, String advice, Instant now) {
        var restored = new ConditionUpdate(ConditionType.Restored, Condition.Status.Unknown, reached.reason(), advice);
        return in(Phase.Completed).with(reached).with(restored, now);
    }

    /** The final status of a run that injected nothing. */
    public NodeRunStatus untouched(Termination reached, Instant now) {
        var accepted = new ConditionUpdate(
                ConditionType.Accepted, Condition.Status.False, reached.reason(), reached.message());
        var injected = new ConditionUpdate(
                ConditionType.Injected, Condition.Status.False, reached.reason(), "Nothing was injected.");
        var restored = new ConditionUpdate(
                ConditionType.Restored, Condition.Status.True, Reason.NothingTouched, "Nothing was touched.");
        NodeRunStatus status = condition(ConditionType.Accepted).isEmpty() ? with(accepted, now) : this;
        return status.in(Phase.Completed).with(reached).with(injected, now).with(restored, now);
    }
}
