package dev.flushpoint.agent.fault;

import java.util.function.Consumer;

/** Undoes one injection. Both steps can be repeated, and throw until they succeed. */
public interface Restorer extends AutoCloseable {
    /** Ends the fault. It needs neither the operator, the API server nor DNS. */
    void putBack();

    /**
     * Reads the kernel back, and waits until nothing of this run can affect the next.
     *
     * @param progress told of each step that takes time
     * @return what was seen, as a sentence
     * @throws ApiUnreachable if the node could not be checked
     */
    String verify(Consumer<String> progress);

    @Override
    void close();
}
