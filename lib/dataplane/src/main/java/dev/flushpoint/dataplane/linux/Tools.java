package dev.flushpoint.dataplane.linux;

import java.util.List;

/** Runs command-line tools. */
public interface Tools {
    /**
     * Runs a tool to its end and returns what it printed.
     *
     * @throws SystemException if it fails, with errno ENOENT if there is no such tool
     */
    String run(List<String> command, String input);

    default String run(String... command) {
        return run(List.of(command), "");
    }

    /** The same tools, run in another network namespace. */
    default Tools in(NetworkNamespace network) {
        throw new SystemException("these tools cannot run in another network namespace");
    }

    /** Releases whatever keeps the tools available. */
    default void close() {}
}
