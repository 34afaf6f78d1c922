package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;
import java.util.Optional;

/**
 * The progress of an experiment's nodes.
 *
 * @param ordered the nodes that have been given a NodeRun
 * @param runs the NodeRuns, and a placeholder for each node that ended without one
 * @param queued why nodes still wait, if any do
 */
record Progress(List<String> selected, List<String> ordered, List<NodeRun> runs, Optional<String> queued) {
    /** True if every selected node has a run whose baseline probes succeeded. */
    boolean allSteady() {
        return runs.size() == selected.size()
                && runs.stream()
                        .allMatch(run -> Condition.holds(run.getStatus().conditions(), ConditionType.SteadyState));
    }
}
