package dev.flushpoint.agent.experiment.fault;

/** A verification found the fault undone, and the rules wrong in a way that the fault cannot have caused. */
public final class ChangedByOthers extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ChangedByOthers(String differences) {
        super(differences);
    }
}
