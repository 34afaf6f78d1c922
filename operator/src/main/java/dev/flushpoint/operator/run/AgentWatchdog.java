package dev.flushpoint.operator.run;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Decides when to end a NodeRun whose agent does not respond. */
final class AgentWatchdog {
    /** How long an agent has to start a run. */
    static final Duration PICKUP_TIMEOUT = Duration.ofSeconds(20);
    /** Added to the agent's own estimate, to allow for the preflight and for the probe pod to start. */
    static final Duration GRACE = Duration.ofMinutes(2);

    private AgentWatchdog() {}

    /** The status to write on the agent's behalf, or empty if the run may continue. */
    static Optional<NodeRunStatus> verdict(NodeRun run, BooleanSupplier nodeExists, Instant now) {
        NodeRunStatus status = run.getStatus();
        String node = run.getSpec().node();
        boolean overdue = !now.isBefore(due(run));
        if (status.phase() == Phase.Pending) {
            return run.requestedEnding()
                    .or(() -> overdue ? Optional.of(noAgent(node)) : Optional.empty())
                    .map(ending -> status.untouched(ending, now));
        }
        if (status.phase() == Phase.Completed || (!overdue && nodeExists.getAsBoolean())) {
            return Optional.empty();
        }
        String why = overdue
                ? "The agent on %s stopped reporting.".formatted(node)
                : "The Node %s was deleted during the run.".formatted(node);
        Termination lost = Termination.of(Termination.Kind.Error, Reason.AgentLost, why);
        if (!run.getSpec().injects()) {
            return Optional.of(status.untouched(lost, now));
        }
        String advice =
                "The agent restores by its own deadline, but that was not observed: check the node as docs/runbook.md describes.";
        return Optional.of(status.unobserved(lost, advice, now));
    }

    static Instant due(NodeRun run) {
        Instant created = Instant.parse(run.getMetadata().getCreationTimestamp());
        return run.getStatus().phase() == Phase.Pending
                ? created.plus(PICKUP_TIMEOUT)
                : created.plus(GRACE).plusMillis(run.getStatus().plannedMillis());
    }

    private static Termination noAgent(String node) {
        return Termination.of(
                Termination.Kind.Refused,
                Reason.NoAgent,
                "No agent on %s started the NodeRun within %s. Check that a flushpoint-agent pod is Ready there: the chart's agent.nodeSelector and agent.tolerations decide where it runs."
                        .formatted(node, Durations.format(PICKUP_TIMEOUT)));
    }
}
