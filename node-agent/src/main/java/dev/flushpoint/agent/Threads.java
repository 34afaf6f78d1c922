package dev.flushpoint.agent;

import org.jboss.logging.Logger;

/** Starts the critical threads, without which the agent would look alive and do nothing. */
public final class Threads {
    private static final Logger LOG = Logger.getLogger(Threads.class);

    private Threads() {}

    /** If the thread dies, the agent halts. The dead man's switch and the next agent then end any fault. */
    public static void startCritical(String name, Runnable work) {
        Thread.ofPlatform()
                .name(name)
                .daemon()
                .uncaughtExceptionHandler((_, cause) -> {
                    LOG.error("The agent cannot go on without its thread " + name, cause);
                    Runtime.getRuntime().halt(1);
                })
                .start(work);
    }
}
