package dev.flushpoint.agent.probe;

import java.io.IOException;

/** The sockets of one path. Only the probe loop's thread calls a Probe. */
interface Probe {
    /** @throws IOException if the agent itself cannot make a socket, which says nothing about the path */
    void start(Attempt attempt) throws IOException;

    /** Does deferred work, and ends attempts that have timed out. The time is on the clock that excludes pauses. */
    void expire(long activeNanos);

    /** After how many of the schedule's timeouts the loop itself ends an attempt. */
    default int timeoutsAllowed() {
        return 1;
    }

    void close();
}
