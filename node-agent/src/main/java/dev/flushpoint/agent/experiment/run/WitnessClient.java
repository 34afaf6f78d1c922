package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.PeerRun;
import dev.flushpoint.agent.experiment.run.ProbeSession.Observation;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;

/** A faulted node's view of its witness. Each node times its own probes, so their clocks need not agree. */
public record WitnessClient(PeerRun peer, String node) {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final Duration REPORT_TIMEOUT = Duration.ofSeconds(20);

    /** @throws Refusal unless the witness has a healthy baseline for this trial, counted from 0 */
    void awaitBaseline(int trial, Runnable meanwhile) {
        Optional<NodeRunStatus> status =
                peer.await(TIMEOUT, meanwhile, seen -> seen.count(TimelineEvent.Kind.Baseline) > trial);
        if (status.filter(seen -> seen.phase() != Phase.Completed).isEmpty()) {
            String why = status.map(NodeRunStatus::ending)
                    .map(Termination::message)
                    .orElse("It did not start probing in time: read its agent's log.");
            throw new Refusal(Reason.WitnessUnavailable, "The witness on %s is not ready. %s".formatted(node, why));
        }
    }

    Optional<Observation> observation(int trial) {
        Predicate<NodeRunStatus> reported =
                seen -> seen.sightings().size() > trial && seen.coverage().size() > trial;
        return peer.await(REPORT_TIMEOUT, () -> {}, reported)
                .filter(reported)
                .map(seen -> new Observation(
                        seen.sightings().get(trial), seen.coverage().get(trial)));
    }
}
