package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.Family;

/** kube-proxy's state in the kernel, for one mode and one address family. */
public interface Dataplane {
    Family family();

    Snapshot read();

    /** A snapshot from its {@link Snapshot#text}. */
    Snapshot load(String text);
}
