package dev.flushpoint.agent.fault;

import dev.flushpoint.api.ProbeSummary;

/** One trial of a fault. The lifecycle calls these methods in the order in which they stand. */
public interface Injection {
    /** What ended the observation. */
    enum End {
        BY_ITSELF,
        DEADLINE,
        ABORT
    }

    /** For the journal, which is written before anything is injected. */
    UndoRecord undo();

    /** Returns what was done, as a sentence. */
    String inject();

    /**
     * Whether there is nothing more to see. It must not block, or it would hold up the deadline.
     *
     * @param noticed false only if no probe has failed
     */
    boolean over(boolean noticed);

    Restorer restorer();

    /** Gathers the evidence once the node is restored. Returns how the fault ended, as a sentence. */
    String recovered(End end);

    /** Adds the trial to the fault's report. */
    void measured(ProbeSummary sighting);
}
