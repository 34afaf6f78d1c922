package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.run.NodeRun;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the controller has learned in one reconcile. It reads the runs first, and each action's result adds to them. */
final class Observed {
    /** The experiment's NodeRuns, by node. */
    final Map<String, NodeRun> runs = new LinkedHashMap<>();
    /** The result of {@link Plan.SelectNodes}. */
    @Nullable
    NodeSelection selection;
    /** The result of {@link Plan.CreateRuns}: why the nodes that got no run must wait. */
    @Nullable
    String queueReason;
    /** True after {@link Plan.FindRuns}. */
    boolean searched;
    /** The result of {@link Plan.InjectFault}. */
    @Nullable
    ClusterFaultState injection;
}
