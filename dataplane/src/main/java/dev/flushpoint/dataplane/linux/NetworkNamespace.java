package dev.flushpoint.dataplane.linux;

import java.nio.file.Path;

/** Another network namespace, held open. */
public final class NetworkNamespace implements AutoCloseable {
    private static final int CLONE_NEWNET = 0x40000000;

    private final int descriptor;

    public NetworkNamespace(Path file) {
        descriptor = Libc.openToRead(file);
    }

    /** Moves the calling thread into the namespace permanently. The caller must be a platform thread. */
    public void enter() {
        if (Thread.currentThread().isVirtual()) {
            throw new IllegalStateException("A virtual thread cannot enter a namespace");
        }
        Libc.SETNS.call(descriptor, CLONE_NEWNET);
    }

    @Override
    public void close() {
        Libc.CLOSE.call(descriptor);
    }
}
