package dev.flushpoint.agent;

import org.jboss.logging.Logger;

/** Threads without which the agent would look alive and do nothing. */
public final class Threads {
    private static final Logger LOG = Logger.getLogger(Threads.class);

    private Threads() {}

    /** If it dies, so does the agent. The dead man's switch and the next agent end any fault. */
    public static void vital(String name, Runnable work) {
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
