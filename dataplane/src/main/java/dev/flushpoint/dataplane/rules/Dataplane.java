package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.IpFamily;

/** kube-proxy's state in the kernel, for one mode and one address family. */
public interface Dataplane {
    IpFamily family();

    Snapshot read();

    /** Parses a snapshot that was saved with {@link Snapshot#text}. */
    Snapshot load(String text);
}
