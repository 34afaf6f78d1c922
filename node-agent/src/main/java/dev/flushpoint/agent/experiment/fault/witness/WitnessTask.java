package dev.flushpoint.agent.experiment.fault.witness;

import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.experiment.fault.PeerRun;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.Trial;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Predicate;

/** Probes while another node is under fault. It follows that node's trials through its NodeRun, and changes nothing. */
final class WitnessTask implements Task, Trial {
    private final PeerRun faulted;
    private final AbortSignal abort;

    /** How long the faulted node expects its whole run to take. Zero if that run ended in its preflight. */
    private final Duration planned;

    private final List<ProbeSummary> finished = new ArrayList<>();

    WitnessTask(PeerRun faulted, AbortSignal abort) {
        this.faulted = faulted;
        this.abort = abort;
        planned = faulted.await(Duration.ofMinutes(2), abort::check, status -> status.plannedMillis() > 0)
                .map(status -> Duration.ofMillis(status.plannedMillis()))
                .orElse(Duration.ZERO);
    }

    @Override
    public boolean hasTrial(int number) {
        return planned.isPositive();
    }

    @Override
    public Duration maxDuration() {
        return planned;
    }

    /** Ends the baseline as soon as the faulted node's baseline has ended, because that node waits for it to inject. */
    @Override
    public OptionalLong baselineEnd(int trial, long plannedEnd) {
        boolean waiting = faulted.await(
                        planned, abort::check, status -> status.count(TimelineEvent.Kind.Baseline) > trial)
                .filter(status -> status.phase() != Phase.Completed)
                .isPresent();
        return waiting ? OptionalLong.of(faulted.clock().now()) : OptionalLong.empty();
    }

    @Override
    public Trial prepare(Prober probes) {
        return this;
    }

    @Override
    public boolean over(boolean probeFailed) {
        Predicate<NodeRunStatus> measured = status -> status.count(TimelineEvent.Kind.Measured) > finished.size();
        return faulted.await(Duration.ZERO, () -> {}, measured).isPresent();
    }

    @Override
    public void measured(ProbeSummary summary) {
        finished.add(summary);
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return status.sightings().size() < finished.size() ? status.with(finished.getLast()) : status;
    }
}
