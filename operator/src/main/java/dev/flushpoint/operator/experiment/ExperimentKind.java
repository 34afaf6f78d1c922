package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the planner needs from a kind of experiment. {@code N} is one node's result. */
public interface ExperimentKind<S extends ExperimentSpec, N> {
    /** Why the spec's fault is longer than the limit, if it is. The agent checks again on its node. */
    Optional<String> overLimit(S spec, Duration longestFault);

    /** The kind's own part of each NodeRun's spec. */
    TaskSpec task(S spec);

    /** One node's figures. Its verdict and its words come from the kind's {@link Explanation}. */
    N result(NodeRun run, @Nullable Verdict verdict);

    /** For a kind whose result lists the pods that its fault could get restarted. */
    default N withPodsAtRisk(N result, List<String> pods) {
        return result;
    }

    /** Present if the nodes only observe. They then need no opt-in and no slot, and all start together. */
    default Optional<ClusterFault<S>> clusterFault() {
        return Optional.empty();
    }

    /** Adds results that combine all nodes to a finished status. The controller calls this, so it may use the API. */
    default ExperimentStatus<N> conclude(S spec, ExperimentStatus<N> status, List<NodeRun> runs) {
        return status;
    }

    /** A fault that the operator injects once for the whole cluster, while the experiment's nodes only observe. */
    interface ClusterFault<S> {
        /** Why the fault cannot be injected, if a dry run can show that. */
        default Optional<Termination> refusal(S spec) {
            return Optional.empty();
        }

        /** Returns the Injected condition. */
        ConditionUpdate inject(S spec, List<NodeRun> observers);
    }
}
