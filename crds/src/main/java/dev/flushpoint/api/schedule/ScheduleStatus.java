package dev.flushpoint.api.schedule;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A schedule's runs. A slot is one of the times that the cron line names. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ScheduleStatus(
        @JsonPropertyDescription("The generation that this status describes; -1 until the operator has seen it.")
        long observedGeneration,

        @JsonPropertyDescription("Ready, and Regressed when the last run is worse than the earlier ones.")
        List<Condition> conditions,

        @JsonPropertyDescription("The last slot that was started. No slot up to this time is started again.") @Nullable
        String lastScheduleTime,

        @JsonPropertyDescription("The next slot. Absent while the schedule is suspended, stopped or invalid.") @Nullable
        String nextScheduleTime,

        @JsonPropertyDescription("The run that has no result yet.") @Nullable
        ActiveRun active,

        @JsonPropertyDescription("The slots that did not run. Those of a suspended schedule do not count.") @Nullable
        MissedRuns missed,

        @JsonPropertyDescription("The results, newest first. They stay when their experiments are deleted.")
        List<HistoryEntry> history) {

    public ScheduleStatus {
        conditions = requireNonNullElse(conditions, List.of());
        history = requireNonNullElse(history, List.of());
    }

    public static ScheduleStatus unseen() {
        return new ScheduleStatus(-1, List.of(), null, null, null, null, List.of());
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    public ScheduleStatus withConditions(List<Condition> conditions) {
        return new ScheduleStatus(
                observedGeneration, conditions, lastScheduleTime, nextScheduleTime, active, missed, history);
    }

    /** A slot whose experiment has not ended. It is stored before the experiment is created. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record ActiveRun(
            @JsonPropertyDescription("The experiment.") String name,

            @JsonPropertyDescription("The experiment's kind.")
            String kind,

            @JsonPropertyDescription("The slot.") String time,

            @JsonPropertyDescription("Identifies the template that it was made from.")
            String templateHash,

            @JsonPropertyDescription("Whether the experiment was seen to exist.")
            boolean created) {}

    /** How many slots did not run, and the last of them. */
    public record MissedRuns(
            @JsonPropertyDescription("Since the schedule was created. One gap adds at most 1000.")
            long count,

            @JsonPropertyDescription("The last missed slot.")
            String time,

            @JsonPropertyDescription("When the operator found that it was missed.")
            String noticedTime,

            @JsonPropertyDescription("Why it was missed.") String message) {}
}
