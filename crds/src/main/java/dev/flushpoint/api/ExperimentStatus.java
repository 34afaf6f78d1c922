package dev.flushpoint.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An experiment's status. {@code N} is one node's result. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record ExperimentStatus<N>(
        @JsonPropertyDescription("The generation that this status describes; -1 until the operator has seen it.")
        long observedGeneration,

        @JsonPropertyDescription("Pending, Running, Restoring or Completed.") @Nullable
        Phase phase,

        @JsonPropertyDescription(
                "How it ended. Failed is a finding about the cluster; Error means that Flushpoint failed.")
        @Nullable
        Verdict verdict,

        @JsonPropertyDescription("The result, or what is happening now, in a few sentences.") @Nullable
        String summary,

        @JsonPropertyDescription("The story, step by step. Complete turns true on every ending.")
        List<Condition> conditions,

        @JsonPropertyDescription("The nodes that were picked.")
        List<String> selected,

        @JsonPropertyDescription("The picked nodes that were given their NodeRun. None is given a second one.")
        List<String> ordered,

        @JsonPropertyDescription("The 20 worst nodes, worst first. Each NodeRun has its node's detail and timeline.")
        List<N> nodes,

        @OnlyIn("RolloutExperiment")
        @JsonPropertyDescription("Requests on new connections that failed, over all nodes.")
        @Nullable
        Long failedRequests,

        @OnlyIn("RolloutExperiment")
        @JsonPropertyDescription("The first pod's leaving, over the slowest nodes.")
        @Nullable
        List<Moment> timeline,

        @OnlyIn("RolloutExperiment")
        @JsonPropertyDescription("How long a pod should keep serving after its deletion.")
        @Nullable
        Long recommendedPreStopSeconds,

        @OnlyIn("RolloutExperiment")
        @JsonPropertyDescription(
                "A strategic merge patch for the workload, with that sleep and a grace period to match.")
        @Nullable
        String recommendedPatch,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("The verdicts of the finished nodes that are not in nodes.")
        List<NodeVerdict> otherVerdicts,

        @JsonPropertyDescription(
                "The containers that were restarted, and the pods that turned unready, on the faulted nodes during the fault. Absent until a faulted node has been read.")
        @Nullable
        Collateral collateral,

        @OnlyIn("RolloutExperiment") @JsonPropertyDescription("The workload that the recommendation is for.") @Nullable
        WorkloadInfo workload,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("What to change on this cluster as it is now, each with its proof.")
        List<Recommendation> recommendations) {
    public ExperimentStatus {
        recommendations = requireNonNullElse(recommendations, List.of());
        conditions = requireNonNullElse(conditions, List.of());
        selected = requireNonNullElse(selected, List.of());
        ordered = requireNonNullElse(ordered, List.of());
        nodes = requireNonNullElse(nodes, List.of());
        otherVerdicts = requireNonNullElse(otherVerdicts, List.of());
    }

    public static <N> ExperimentStatus<N> unseen() {
        return ExperimentStatusBuilder.<N>builder().observedGeneration(-1).build();
    }

    public Optional<Condition> condition(ConditionType type) {
        return Condition.find(conditions, type);
    }

    /** A copy with a new overall result. The nodes and each kind's own fields stay as they are. */
    public ExperimentStatus<N> withResult(
            long generation,
            @Nullable Phase phase,
            @Nullable Verdict verdict,
            @Nullable String summary,
            List<Condition> conditions) {
        return copy().observedGeneration(generation)
                .phase(phase)
                .verdict(verdict)
                .summary(summary)
                .conditions(conditions)
                .build();
    }

    public ExperimentStatus<N> withOtherVerdicts(List<NodeVerdict> verdicts) {
        return copy().otherVerdicts(verdicts).build();
    }

    public ExperimentStatus<N> withNodes(List<String> selected, List<String> ordered, List<N> nodes) {
        return copy().selected(selected).ordered(ordered).nodes(nodes).build();
    }

    public ExperimentStatus<N> withRecommendations(List<Recommendation> made) {
        return copy().recommendations(made).build();
    }

    public ExperimentStatus<N> withCollateral(@Nullable Collateral found) {
        return copy().collateral(found).build();
    }

    /** A copy with the fields that only a RolloutExperiment has. */
    public ExperimentStatus<N> withRollout(
            long failed,
            List<Moment> events,
            @Nullable Long preStopSeconds,
            @Nullable String patch,
            @Nullable WorkloadInfo workload) {
        return copy().workload(workload)
                .failedRequests(failed)
                .timeline(events)
                .recommendedPreStopSeconds(preStopSeconds)
                .recommendedPatch(patch)
                .build();
    }

    private ExperimentStatusBuilder<N> copy() {
        return ExperimentStatusBuilder.builder(this);
    }

    /** True if every node is known to be free of the fault. */
    public boolean restored() {
        return Condition.holds(conditions, ConditionType.Restored);
    }
}
