package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.api.ProbeSummary;

/** One measurement, from the end of a baseline until traffic is steady again. */
public interface Trial {
    /**
     * Whether there is nothing more to observe. In an {@link Injection}, blocking would delay the restore.
     *
     * @param probeFailed false only if no probe has failed
     */
    boolean over(boolean probeFailed);

    /** Receives what the probes saw, for {@link Task#report}. */
    void measured(ProbeSummary probes);
}
