package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import java.util.Optional;

/** The probes of one trial and of its guard Services. They run from the session's creation until it is closed. */
public interface ProbeSession extends AutoCloseable {
    /** What one node's probes saw of a trial, and how completely they saw it. */
    record Observation(ProbeSummary summary, ProbeCoverage coverage) {
        Observation and(Observation witness) {
            return new Observation(summary.and(witness.summary), coverage.and(witness.coverage));
        }
    }

    Prober prober();

    /** Whether the latest attempt on every path succeeded, and started after the given time. */
    boolean allUpAt(long time);

    /** @throws Refusal if the attempts so far are no healthy baseline */
    void requireHealthy();

    /** @throws Refusal unless every guard Service works */
    void requireGuardsUp();

    /** Marks the end of the baseline. Coverage counts from here. */
    void beginTrial();

    /**
     * Records the probes' progress without blocking, and throws if they have stopped. Returns why a guard Service ends
     * the trial, if one does.
     */
    Optional<Termination> poll();

    /** Whether any new connection through the Service has failed. */
    boolean anyFailed();

    /** Waits briefly until traffic has worked steadily, including after the given time. False on timeout. */
    boolean steadySince(long time);

    Observation finish(boolean trafficReturned);

    @Override
    void close();
}
