package dev.flushpoint.agent.experiment.fault;

import java.util.function.Consumer;
import java.util.function.Supplier;

/** Undoes one injection. Both steps can be repeated, and throw until they succeed. */
public interface Restorer extends AutoCloseable {
    /** Ends the fault. It needs neither the operator, the API server nor DNS. */
    void restore();

    /**
     * Verifies the kernel's state, and waits until nothing from this run can affect the next run.
     *
     * @param progress receives a message for each slow step
     * @return what was seen, as a sentence
     * @throws ChangedByOthers if trying again would not help
     * @throws ApiUnreachable if the node could not be checked
     */
    String verify(Consumer<String> progress);

    @Override
    default void close() {}

    /** A restorer that holds no resources, and whose verification has no steps to report. */
    static Restorer of(Runnable restore, Supplier<String> verify) {
        return new Restorer() {
            @Override
            public void restore() {
                restore.run();
            }

            @Override
            public String verify(Consumer<String> progress) {
                return verify.get();
            }
        };
    }
}
