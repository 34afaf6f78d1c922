package dev.flushpoint.agent.probe;

import java.io.IOException;

/** The sockets of one path. Only its loop's thread calls it. */
interface Probe {
    /** @throws IOException if the agent itself cannot make a socket, which is no finding about the path */
    void start(Attempt attempt) throws IOException;

    /** Does what was put off, and ends attempts that have taken too long, as of this time on the waking clock. */
    void expire(long awakeNanos);

    void close();
}
