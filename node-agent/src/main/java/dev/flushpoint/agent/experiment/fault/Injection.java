package dev.flushpoint.agent.experiment.fault;

import java.util.OptionalLong;

/** A trial that changes the node. The order of calls is restorer, undo, inject and, after the restore, recovered. */
public interface Injection extends Trial {
    /** What ended the observation. */
    enum End {
        BY_ITSELF,
        DEADLINE,
        ABORT
    }

    /** The record for the journal, which is written before anything is injected. */
    UndoRecord undo();

    Restorer restorer();

    /** Returns what was done, as a sentence. */
    String inject();

    /** Since when the fault has had its {@link Impact}, on the monotonic clock. Empty if it has had none yet. */
    default OptionalLong blockingSince(long injectedAt) {
        return OptionalLong.of(injectedAt);
    }

    /** Gathers the evidence once the fault has ended. Returns the timeline's note; figures go in the report. */
    String recovered(End end);
}
