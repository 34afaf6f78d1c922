package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;

/** kube-proxy's state in the kernel, for one mode and one address family. */
public interface Dataplane {
    IpFamily family();

    Snapshot read();

    /** Reads with kube-proxy's tools and never from a copy, so the time that this takes tells how fast they are. */
    default Snapshot readWithTools() {
        return read();
    }

    /** Reads the state as text, for the journal or a bundle. */
    String dump();

    /** Parses a {@link #dump}. */
    Snapshot load(String text);
}
