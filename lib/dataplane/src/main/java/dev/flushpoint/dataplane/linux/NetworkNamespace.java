package dev.flushpoint.dataplane.linux;

import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** A network namespace, held open. */
public final class NetworkNamespace implements AutoCloseable {
    private static final int CLONE_NEWNET = 0x40000000;

    private final int descriptor;

    public NetworkNamespace(Path file) {
        descriptor = Libc.openToRead(file);
    }

    /** Makes an empty namespace, which ends when it is closed. */
    public static NetworkNamespace create() {
        return onItsOwnThread(() -> {
            Libc.UNSHARE.call(CLONE_NEWNET);
            return new NetworkNamespace(Path.of("/proc/thread-self/ns/net"));
        });
    }

    /** The namespace that the agent itself runs in. */
    public static NetworkNamespace own() {
        return new NetworkNamespace(Path.of("/proc/self/ns/net"));
    }

    /**
     * Does the work inside the namespace, on a thread that is then thrown away. A socket that it opens stays in the
     * namespace, and so would a thread: the work must not start any, or use a shared pool.
     */
    public <T> T call(Supplier<T> work) {
        return onItsOwnThread(() -> {
            enter();
            return work.get();
        });
    }

    private static <T> T onItsOwnThread(Supplier<T> work) {
        CompletableFuture<T> result = CompletableFuture.supplyAsync(
                work, task -> Thread.ofPlatform().name("namespace").daemon().start(task));
        try {
            return result.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Like {@link #call}. The sockets that the work opens belong to that user, as firewall rules see them. */
    public <T> T callAs(int user, Supplier<T> work) {
        return call(() -> {
            Libc.SETFSUID.call(user);
            return work.get();
        });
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
