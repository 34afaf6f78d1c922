package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;

/**
 * Rechecks the limit on faulted nodes, since a NodeRun may come from a user or from an operator that lost its lease. An
 * agent claims its run before counting, so if two agents start together, at least one sees the other.
 */
final class NodeLimit {
    private NodeLimit() {}

    /** @throws Refusal if the other open runs leave no free slot */
    static void check(NodeRun claimed, List<NodeRun> open, int limit) {
        List<String> held = open.stream()
                .filter(run -> run.getSpec().injects()
                        && run.getStatus().phase() != Phase.Pending
                        && !run.getStatus().settled())
                .map(run -> run.getSpec().node())
                .filter(node -> !node.equals(claimed.getSpec().node()))
                .distinct()
                .sorted()
                .toList();
        if (held.size() >= limit) {
            throw new Refusal(
                    Reason.OverLimit,
                    "At most %d nodes may be under fault at once (the chart's limits.maxFaultedNodes), and other runs hold %s. Create an experiment, which queues for a slot, instead of a NodeRun."
                            .formatted(limit, String.join(", ", held.subList(0, Math.min(3, held.size())))));
        }
    }
}
